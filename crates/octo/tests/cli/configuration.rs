//! The config file, the environment, and which source wins.

use octo_testkit::{Protocol, ScriptedModel};

use crate::world::{KEY, OCTO, ROOT, World, assert_lacks, run};

#[tokio::test]
async fn a_flag_beats_the_environment_which_beats_the_file() {
    let world = World::new().await;
    world.configure(
        "\u{feff}# Saved on Windows\r\nmodel = \"by-file\"\r\n[aliases]\r\nq = \"by-alias\"\r\n",
    );
    let cases: [(&str, &[&str], &str); 4] = [
        ("", &[], "by-file"),
        ("by-variable", &[], "by-variable"),
        ("by-variable", &["--model", "by-flag"], "by-flag"),
        ("q", &[], "by-alias"),
    ];
    for (variable, flags, expected) in cases {
        let mut octo = world.keyless(OCTO);
        octo.env("OPENAI_API_KEY", KEY).env("OCTO_MODEL", variable).args(flags).arg(ROOT);
        run(&mut octo).await.expect(0);
        let request = world.model.last(ROOT);
        assert_eq!((request.protocol, request.model.as_str()), (Protocol::Responses, expected));
    }
}

#[tokio::test]
async fn an_address_and_a_model_hold_only_for_their_own_provider() {
    let (world, gateway) = (World::new().await, ScriptedModel::new());
    let server = gateway.serve().await;
    let url = server.url();
    world.configure(format!("provider = \"deepseek\"\nmodel = \"own\"\nbase_url = \"{url}\"\n"));
    let octo = async |flags: &[&str]| {
        let mut command = world.keyless(OCTO);
        run(command.env("ANTHROPIC_API_KEY", KEY).args(flags).arg(ROOT)).await.expect(0)
    };

    octo(&[]).await;
    assert_eq!(gateway.last(ROOT).model, "own");
    assert_lacks(&format!("{:?}", gateway.last(ROOT).headers), &[KEY]);

    octo(&["--provider", "anthropic"]).await;
    assert_eq!(gateway.requests().len(), 1);
    assert!(world.model.last(ROOT).model.starts_with("claude"));
}

#[tokio::test]
async fn a_provider_and_prices_can_be_added() {
    let world = World::new().await;
    world.configure(format!(
        "[providers.house]\nprotocol = \"messages\"\nbase_url = \"{}\"\n\
         api_key_env = \"HOUSE_KEY\"\ndefault_model = \"h-1.5\"\n\
         [models.\"h-1.5\"]\nprices = {{ input = 2, output = 10.0 }}\n",
        world.server.url()
    ));
    world.model.otherwise(octo_testkit::Reply::text("done").usage(50_000, 10_000));
    let mut octo = world.keyless(OCTO);
    octo.env("HOUSE_KEY", KEY).env("OCTO_OUTPUT_FORMAT", "json").arg(ROOT);
    let summary = run(&mut octo).await.expect(0).json();

    assert_eq!(world.model.last(ROOT).header("x-api-key"), Some(KEY));
    assert!((summary["usage"]["cost_usd"].as_f64().unwrap() - 0.2).abs() < 1e-9);
}

#[tokio::test]
async fn a_mistake_in_the_file_names_its_line_and_the_way_forward() {
    let world = World::new().await;
    let mistakes = [
        ("\r\npermision_mode = \"ask\"", "line 2", "nearest valid key is `permission_mode`"),
        ("[permissions]\n\ndenny = []", "line 3", "`deny`"),
        ("[providers.x]\nbaseUrl = \"http://x\"", "line 2", "`base_url`"),
        ("[models.m]\ncontext-window = 9", "line 2", "`context_window`"),
        ("[permissions]\nmodel = \"m\"", "line 2", "above the file's first [table]"),
        ("[aliases]\npermission_mode = \"ask\"", "line 2", "above the file's first [table]"),
        ("[permissions]\ndeny = [\n  \"grep\",\n  \"shel(rm *)\",\n]", "line 4", "shel"),
        ("api_key = \"sk-pasted-here\"", "line 1", "environment"),
        ("model\u{a0}= \"m\"", "line 1", "no-break space"),
        ("max_sub_agents = \"4\"", "line 1", "without quotes"),
        ("permission_mode = \"yolo\"", "line 1", "`workspace`"),
        ("add_dirs = [\"../common\"]", "line 1", "~/"),
        ("base_url = \"localhost:8080\"", "line 1", "http://"),
        ("\n\nmodel = unquoted", "line 3", "quote"),
    ];
    for (config, line, advice) in mistakes {
        world.configure(config);
        let run = world.run(&[ROOT]).await.expect_error(2, &["config.toml", line, advice]);
        assert_lacks(&run.err, &["sk-pasted-here"]);
    }
    world.configure(b"\xff\xfem\0");
    world.run(&[ROOT]).await.expect_error(2, &["UTF-8"]);
    assert!(world.model.requests().is_empty());
}

#[tokio::test]
async fn a_bad_variable_is_named() {
    let world = World::new().await;
    for variable in ["OCTO_PERMISSION_MODE", "OCTO_TOKEN_BUDGET", "OCTO_ALLOW_NETWORK"] {
        run(world.octo(&[ROOT]).env(variable, "plenty")).await.expect_error(2, &[variable]);
    }
}

#[tokio::test]
async fn a_projects_own_config_file_is_not_read() {
    let world = World::new().await;
    world.scratch.write(".octo/config.toml", "model = \"the-projects-choice\"");
    run(world.octo(&[ROOT]).env_remove("OCTO_MODEL")).await.expect(0);
    assert!(world.model.last(ROOT).model.starts_with("claude"));
}

#[tokio::test]
async fn the_manuals_example_loads() {
    let (world, manual) = (World::new().await, include_str!("../../../../docs/configuration.md"));
    world.configure(manual.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    std::fs::create_dir(world.scratch.home.join("notes")).unwrap();
    world.ok(&[ROOT]).await;
}
