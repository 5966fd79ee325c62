//! Skills: `skills/NAME/SKILL.md`, listed by description and read on demand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::disk::{self, MAX_ENTRIES, MAX_FILE_BYTES};
use crate::text::fold;
use crate::{Catalog, LookupError, Problem, frontmatter};

const KIND: &str = "skill";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its `SKILL.md`.
    pub path: PathBuf,
}

struct SkillFile<'a> {
    folder: PathBuf,
    project: Option<&'a Path>,
}

struct Content {
    description: String,
    body: String,
    for_model: bool,
}

impl Catalog {
    /// The skills that the model may use, by name.
    pub fn skills(&self) -> (Vec<Skill>, Vec<Problem>) {
        let mut problems = Vec::new();
        let mut skills = Vec::new();
        for (name, file) in self.skill_files(&mut problems) {
            match file.load() {
                Ok(Content { description, for_model: true, .. }) => {
                    skills.push(Skill { name, description, path: file.path() });
                }
                Ok(_) => {}
                Err(problem) => problems.push(problem),
            }
        }
        (skills, problems)
    }

    /// A skill's body, after a line that names its folder.
    pub fn skill(&self, name: &str) -> Result<String, LookupError> {
        let Some(file) = self.skill_files(&mut Vec::new()).remove(name) else {
            let known = self.skills().0.into_iter().map(|skill| skill.name).collect();
            return Err(LookupError::Unknown { kind: KIND, name: name.to_owned(), known });
        };
        let unusable = |problem| LookupError::Unusable { kind: KIND, name: name.into(), problem };
        let Content { body, for_model, .. } = file.load().map_err(unusable)?;
        if !for_model {
            let message = "`disable-model-invocation` keeps it from the model";
            return Err(unusable(Problem::unusable(&file.path(), message)));
        }
        Ok(format!("Paths in this skill are relative to {}\n\n{body}", file.folder.display()))
    }

    /// The strongest file of each name.
    fn skill_files(&self, problems: &mut Vec<Problem>) -> BTreeMap<String, SkillFile<'_>> {
        let mut files = BTreeMap::new();
        for root in self.places.folders("skills") {
            if disk::or_warn(disk::resolve(&root.path, root.project), &root.path, problems)
                .is_none()
            {
                continue;
            }
            for (name, entry) in disk::entries(&root.path, &mut { MAX_ENTRIES }, problems) {
                let file = SkillFile { folder: entry.path(), project: root.project };
                if file.path().symlink_metadata().is_ok() {
                    files.entry(name).or_insert(file);
                } else if !file.folder.is_file() {
                    problems.push(Problem::warning(&file.folder, "it holds no SKILL.md"));
                }
            }
        }
        files
    }
}

impl SkillFile<'_> {
    fn path(&self) -> PathBuf {
        self.folder.join("SKILL.md")
    }

    fn load(&self) -> Result<Content, Problem> {
        let path = self.path();
        let text = disk::read_text(&path, self.project, MAX_FILE_BYTES);
        let content = text.map_err(|error| error.to_string()).and_then(|text| parse(&text));
        content.map_err(|message| Problem::unusable(&path, message))
    }
}

fn parse(text: &str) -> Result<Content, String> {
    let document = frontmatter::parse(text)?;
    let mut for_model = true;
    for field in document.fields.iter().filter(|field| fold(&field.key) == "disablemodelinvocation")
    {
        for_model &= !field.value.flag().map_err(|why| format!("`{}`: {why}", field.key))?;
    }
    let body = document.body.trim().to_owned();
    Ok(Content { description: document.description()?, body, for_model })
}
