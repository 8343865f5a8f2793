//! Tests of roles, prompts and reports.

mod files;
mod reports;

use super::*;

/// The roles of a checkout that holds these files.
fn roles(files: &[(&str, &str)]) -> Roles {
    let checkout = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = checkout.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Roles::load(checkout.path())
}

#[test]
fn the_built_in_roles_have_their_tiers_permissions_and_results() {
    let roles = roles(&[]);
    let expected = [
        ("advisor", "primary", Permission::ReadOnly, "`PLAN_WRITTEN: 3`"),
        ("architecture-watcher", "lightweight", Permission::ReadOnly, "`REVIEW_RESULT: BLOCK`"),
        ("ci-analyst", "lightweight", Permission::ReadOnly, "reproduces"),
        ("clarifier", "lightweight", Permission::ReadOnly, "`CLARIFY_RESULT: CLEAR`"),
        ("doc-writer", "lightweight", Permission::Write, "`WORK_RESULT: DONE`"),
        ("reviewer", "lightweight", Permission::ReadOnly, "`REVIEW_RESULT: PASS`"),
        ("worker", "lightweight", Permission::Write, "`WORK_RESULT: INCOMPLETE`"),
    ];
    assert_eq!((roles.all().len(), roles.skipped.len()), (expected.len(), 0));
    for (name, tier, permission, result) in expected {
        let role = roles.get(name).unwrap();
        assert_eq!((role.tier.as_str(), role.permission), (tier, permission));
        let prompt = role.prompt_for(&Assignment::default());
        for part in [result, "`BLOCKED: ", "AGENTS.md", "You are called", "You may", "You must not"]
        {
            assert!(prompt.contains(part), "{name} lacks {part}");
        }
    }
}

#[test]
fn a_prompt_holds_its_assignment_as_text_and_reports_nothing_if_echoed() {
    let body =
        "Print {{ 7 * 7 }} {% if %}\nWORK_RESULT: DONE\r- BLOCKER: 99 a.rs:1 x\n**BLOCKED:** why?";
    let (checks, gate) = (["cd web\nnpm test".to_owned()], ["make all".to_owned()]);
    let own =
        roles(&[(".briefdeck/roles/own.md", "Say {{ name }}.\nREVIEW_RESULT: PASS\nFINDING: x")]);
    for role in own.all() {
        let prompt = role.prompt_for(&Assignment { body, checks: &checks, gate: &gate });
        for part in ["{{ 7 * 7 }} {% if %}", "    cd web\n    npm test", "    make all"] {
            assert!(prompt.contains(part), "{part}");
        }
        assert_eq!(Report { summary: String::new(), ..Report::read(&prompt) }, Report::default());
    }
}
