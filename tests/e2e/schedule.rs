//! The files that `schedule` writes, read by the tools that they are for where those are installed.

use crate::harness::{World, assert_has, skip};

/// A world whose checkout has a name that each format must escape.
fn awkward() -> World {
    let mut world = World::new();
    let repo = world.root.join("it's \"100%\" $HOME <a&b> \\ 가게");
    std::fs::rename(&world.repo, &repo).unwrap();
    world.repo = repo;
    world
}

fn is_installed(program: &str) -> bool {
    let found = which::which(program).is_ok();
    if !found {
        skip(&format!("{program} is absent"));
    }
    found
}

#[test]
fn a_crontab_line_runs_its_batch_in_the_checkout() {
    let world = awkward();
    let crontab = world.ok(&["schedule", "cron"]);
    let line = crontab.lines().find_map(|line| line.strip_prefix("0 23 * * * ")).unwrap();
    // cron ends a command at a bare percent sign.
    assert_eq!(line.matches('%').count(), line.matches("\\%").count());
    let output = world.sh(&format!("cd /; {} 2>&1 || true", line.replace("\\%", "%")));
    assert_has(&output, &["Set `smoke`"]);
}

#[test]
fn a_launchd_job_is_a_property_list_that_runs_its_batch() {
    let world = awkward();
    world.ok(&["schedule", "launchd", "--output", "../jobs"]);
    let read = "import plistlib, sys; job = plistlib.loads(sys.stdin.buffer.read()); \
        assert job[\"StartCalendarInterval\"] == [dict(Hour=23, Minute=0)]; print(job[\"ProgramArguments\"][2])";
    let script = world.sh(&format!("cat ../jobs/*-smoke.plist | python3 -c '{read}'"));
    assert_has(&world.sh(&format!("cd /; ({script}) 2>&1 || true")), &["Set `smoke`"]);
}

#[test]
fn systemd_accepts_the_timers() {
    let world = awkward();
    assert_eq!(world.ok(&["schedule", "systemd", "--output", "../units"]).lines().count(), 10);
    if is_installed("systemd-analyze") {
        assert_eq!(world.sh("systemd-analyze verify ../units/* 2>&1 | grep briefdeck || true"), "");
    }
}

#[test]
fn actionlint_accepts_the_workflow() {
    let world = World::new();
    world.ok(&["schedule", "actions", "--output", ".github/workflows"]);
    let workflow = world.read(".github/workflows/briefdeck.yml");
    assert_has(&workflow, &["\"0 23 * * *\") BATCH=smoke", "cancel-in-progress: false"]);
    if is_installed("actionlint") {
        world.sh("actionlint");
    }
}

#[test]
fn a_key_that_only_the_login_shell_sets_is_named_until_the_settings_leave_it_out() {
    let world = World::new();
    world.sh("echo export ANTHROPIC_API_KEY=made-up-value > ~/.profile");
    let settings = "[tiers.fast]\nagent = 'claude'\n[agents.claude]\ncommand = ['sh']";
    world.configure(settings);
    let said = world.run(&["schedule", "cron"]).stderr;
    assert_has(&said, &["ANTHROPIC_API_KEY is set", "`api_key = false` under [agents.claude]"]);
    assert!(!said.contains("made-up-value"), "{said}");
    world.configure(&format!("{settings}\napi_key = false"));
    assert!(!world.run(&["schedule", "cron"]).stderr.contains("ANTHROPIC_API_KEY"));
}
