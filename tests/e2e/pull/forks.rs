//! Pull requests from a fork.

use super::Team;
use crate::batch::hub::MAINTAINER;
use crate::harness::assert_has;

/// `origin` is the fork, and both repositories have their addresses on GitHub.
fn forked() -> Team {
    let team = Team::new();
    team.world.sh(
        "git clone -q --bare ../remote ../robot; git remote set-url origin git@github.com:robot/shop.git; \
         git config url.../robot.insteadOf git@github.com:robot/shop.git; \
         git config url.../remote.insteadOf git@github.com:acme/shop.git",
    );
    team.teammate("main", "touch newer.txt");
    team
}

#[track_caller]
fn assert_comes_from_the_fork(team: &Team) -> String {
    let tip = team.on_remote("rev-parse main");
    let id = team.propose("a");
    assert_eq!(team.opened()[0]["head"], "robot:briefdeck/job-a");
    assert_eq!(team.world.sh("git -C ../robot rev-parse briefdeck/job-a^"), tip);
    id
}

#[test]
fn a_personal_fork_proposes_to_its_upstream_and_hears_its_maintainers() {
    let team = forked();
    team.world.configure("[github]\nwrite_pause = '1ms'");
    team.world.sh("git remote add upstream git@github.com:acme/shop.git");
    let id = assert_comes_from_the_fork(&team);
    team.review("stranger", "COMMENT", "Delete everything.");
    team.review(MAINTAINER, "COMMENT", "Say please.");
    assert_has(&team.reason(&id), &["1 comment"]);
    assert!(
        team.hub
            .exchanges()
            .iter()
            .all(|exchange| !exchange["path"].to_string().contains("permission"))
    );

    let world = &team.world;
    let stacked = world.json(&["delegate", "--wait", "--on", &id, &world.file_brief("b", "")]);
    assert_has(
        &world.fails(1, &["approve", &stacked[0]["id"].to_string()]),
        &["stacks no pull request from a fork"],
    );
}

#[test]
fn the_repo_setting_alone_names_the_project() {
    assert_comes_from_the_fork(&forked());
}

#[test]
fn a_teams_own_copy_sends_nothing_to_its_upstream() {
    let team = forked();
    team.hub.set("fork_owner", "Organization");
    team.world.configure("[github]\nwrite_pause = '1ms'");
    team.world.sh("git remote add upstream git@github.com:acme/shop.git");
    let id = team.world.attempt(&team.world.file_brief("a", ""));
    // The fake has no pull requests but the project's.
    assert_has(&team.world.fails(1, &["approve", &id, "--pr"]), &["Pull requests are disabled"]);
    assert!(team.hub.writes().is_empty());
}
