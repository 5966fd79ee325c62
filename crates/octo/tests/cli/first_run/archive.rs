//! The main job, from a release archive that is unpacked outside the checkout.

use std::env;

use octo_testkit::{Call, steps};
use serde_json::json;

use crate::world::{ROOT, World, column, run};

#[tokio::test]
#[ignore = "needs OCTO_TEST_ARCHIVE, from scripts/package"]
async fn the_archive_runs_the_main_job() {
    let world = World::new().await;
    let (archive, root) = (env::var("OCTO_TEST_ARCHIVE").unwrap(), &world.scratch.root);
    let mut tar = world.keyless("tar");
    run(tar.current_dir(root).args(["-xzf", &archive, "--strip-components=1"])).await.expect(0);
    for file in ["man/man1/octo.1", "zsh/site-functions/_octo", "doc/octo/LICENSE"] {
        assert!(root.join("share").join(file).metadata().unwrap().len() > 500, "{file}");
    }

    let explorers = ["ONE", "TWO", "THREE"];
    let fan_out = explorers.map(|child| Call::spawn("explore", child)).to_vec();
    world.model.plan(ROOT, steps![fan_out, Call::spawn("general", "FIXER"), "mapped and fixed"]);
    for child in explorers {
        world.model.plan(child, steps![Call::shell("grep password notes.txt")]);
    }
    let edit = json!({"path": "notes.txt", "old_string": "SWORDFISH", "new_string": "FIXED"});
    world.model.plan("FIXER", steps![Call::new("edit_file", edit)]);

    let mut octo = world.with_model(root.join("bin/octo").to_str().unwrap());
    let outcome = run(octo.args(["--output-format", "json", ROOT])).await.expect(0).json();
    assert_eq!(outcome["result"], "mapped and fixed");
    assert_eq!(column(&outcome["agents"], "status"), ["completed"; 4]);
    assert!(world.model.last("THREE").last_result().contains("SWORDFISH"));
    assert!(world.scratch.read("notes.txt").unwrap().contains("FIXED"));
}
