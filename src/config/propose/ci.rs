//! The commands of a project's CI, from GitHub's workflows or GitLab's pipeline.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::project::Folder;
use super::recipe::{self, RecipeEffect};
use super::{Guess, Job, ProjectFiles};
use crate::syntax::pattern::Pattern;
use crate::syntax::{paths, shell};

const WORKFLOWS: &str = ".github/workflows/";
/// How many test commands of one job are taken.
const MOST_TESTS: usize = 3;

/// One simple command of a CI job.
pub(super) struct Step {
    pub job: String,
    pub folder: String,
    /// With the variables that the job sets for it.
    pub command: String,
}

#[derive(Deserialize)]
struct CiWorkflow {
    on: Value,
    #[serde(default)]
    defaults: Value,
    jobs: BTreeMap<String, Value>,
}

/// The steps of the jobs that judge each change, with those of jobs named for tests first.
pub(super) fn steps(files: &dyn ProjectFiles) -> Vec<Step> {
    let mut steps = Vec::new();
    for name in files.names(WORKFLOWS).iter().filter(|name| !is_aside(name)) {
        let text = files.text(&format!("{WORKFLOWS}{name}")).unwrap_or_default();
        if let Ok(workflow) = serde_saphyr::from_str(&text) {
            steps.extend(github_steps(name, &workflow));
        }
    }
    steps.extend(files.text(".gitlab-ci.yml").iter().flat_map(|text| gitlab_steps(text)));
    steps.sort_by_key(|step| !paths::name(&step.job).contains("test"));
    steps
}

/// The linters of every job, and the tests of the first job that has any.
pub(super) fn suggest(folder: &Folder, steps: &[&Step]) -> Vec<Guess> {
    let plain = steps.iter().filter(|step| is_plain(&step.command));
    let judging = plain.filter_map(|step| Some((step, recipe::judging(folder, &step.command)?)));
    let (tests, mut suggestions): (Vec<_>, Vec<_>) =
        judging.partition_map(|(step, suggestion)| match suggestion.runs_tests() {
            true => itertools::Either::Left((&step.job, suggestion)),
            false => itertools::Either::Right(suggestion),
        });
    let Some(&(job, _)) = tests.first() else { return suggestions };
    // Where the job also has tests that only CI can spell out, the plain ones are not the whole suite.
    let is_partial = steps.iter().any(|step| {
        step.job == *job
            && !is_plain(&step.command)
            && RecipeEffect::of(folder, &step.command).runs_tests()
    });
    let tests = tests.into_iter().filter(|(own, _)| *own == job).take(MOST_TESTS);
    for (index, (_, mut suggestion)) in tests.enumerate() {
        if index > 0 || is_partial {
            for duty in suggestion.duties.iter_mut().filter(|duty| duty.job == Job::Tests) {
                duty.job = Job::Other(suggestion.command.clone());
            }
        }
        suggestions.push(suggestion);
    }
    suggestions
}

/// Whether a command means the same outside CI.
pub(super) fn is_plain(command: &str) -> bool {
    !command.contains(['$', '`', '|', '<']) && !command.contains(" >") && !command.contains("sudo ")
}

/// Whether the name of a workflow or a job says that it does not judge an ordinary change.
fn is_aside(name: &str) -> bool {
    static ASIDE: Pattern = Pattern::new(
        r"(?i)release|publish|deploy|pages|bench|fuzz|nightly|miri|windows|macos|e2e|msrv|minimal",
    );
    ASIDE.is_in(name)
}

fn github_steps(file: &str, workflow: &CiWorkflow) -> Vec<Step> {
    let triggers = workflow.on.to_string();
    if !["push", "pull_request", "workflow_call"].iter().any(|event| triggers.contains(event)) {
        return Vec::new();
    }
    let mut steps = Vec::new();
    for (name, job) in &workflow.jobs {
        let needs_more = is_aside(&job["runs-on"].to_string()) || !job["services"].is_null();
        if is_aside(name) || needs_more || job["continue-on-error"] == true {
            continue;
        }
        for step in job["steps"].as_array().into_iter().flatten() {
            let is_optional =
                step["continue-on-error"] == true || is_aside(&step["if"].to_string());
            let Some(script) = step["run"].as_str().filter(|_| !is_optional) else { continue };
            let places = [step, &job["defaults"]["run"], &workflow.defaults["run"]];
            let folder = places.into_iter().find_map(|place| place["working-directory"].as_str());
            let variables = assignments(&job["env"]) + &assignments(&step["env"]);
            let job = format!("{file}/{name}");
            steps.extend(split(&job, folder.unwrap_or_default(), variables, script));
        }
    }
    steps
}

fn gitlab_steps(text: &str) -> Vec<Step> {
    let jobs: BTreeMap<String, Value> = serde_saphyr::from_str(text).unwrap_or_default();
    let mut steps = Vec::new();
    for (name, job) in jobs.iter().filter(|(name, _)| !name.starts_with('.') && !is_aside(name)) {
        if job["services"].is_null() && job["allow_failure"] != true {
            let lines = [&job["before_script"], &job["script"]].into_iter();
            let lines = lines.flat_map(|lines| match lines {
                Value::Array(lines) => lines.as_slice(),
                line => std::slice::from_ref(line),
            });
            let script = lines.filter_map(Value::as_str).join("\n");
            steps.extend(split(name, "", assignments(&job["variables"]), &script));
        }
    }
    steps
}

/// The variables that have a plain value, as the start of a command.
fn assignments(variables: &Value) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.,/:=".contains(c);
    let variables = variables.as_object().into_iter().flatten();
    let variables = variables.filter(|(name, _)| !name.contains("COLOR"));
    variables
        .map(|(name, value)| match value {
            Value::String(text) => format!("{name}={text}"),
            other => format!("{name}={other}"),
        })
        .filter(|assignment| assignment.chars().all(is_plain))
        .map(|assignment| assignment + " ")
        .collect()
}

/// The simple commands of a script. One with a condition or a loop has none that is sure to run.
fn split(job: &str, folder: &str, mut variables: String, script: &str) -> Vec<Step> {
    let script = script.replace("\\\n", " ");
    let mut steps = Vec::new();
    if shell::read(&script).iter().any(|command| command.nested) {
        return steps;
    }
    let mut folder = paths::resolve("", folder);
    let lines = script.lines().map(|line| line.split(" #").next().unwrap_or_default());
    for command in lines.flat_map(|line| line.split("&&")) {
        let command = command.split_whitespace().join(" ");
        if let Some(inner) = command.strip_prefix("cd ") {
            folder = folder.and_then(|folder| paths::resolve(&folder, inner));
        } else if let Some(assignment) = command.strip_prefix("export ") {
            variables += &format!("{assignment} ");
        } else if let Some(folder) = &folder {
            steps.push(Step {
                job: job.to_owned(),
                folder: if folder.is_empty() { String::new() } else { format!("{folder}/") },
                command: format!("{variables}{command}"),
            });
        }
    }
    steps
}
