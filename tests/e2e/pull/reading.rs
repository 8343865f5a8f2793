//! A pull request as the interface shows it, and taken up again after it was closed.

use super::Team;
use crate::batch::hub::MAINTAINER;
use crate::screen::open;

#[test]
fn red_ci_and_a_review_are_read_in_verify_before_they_are_handed_on() {
    let team = Team::new();
    let id = team.propose_red();
    team.review(MAINTAINER, "REQUEST_CHANGES", "Say please.");
    team.world.show(&id);
    let terminal = open(&team.world);
    terminal.shows(&["CI fails: build"]);
    let parts = ["CI · build", "error: found BREAKS_CI", "1 + BREAKS_CI", "pull/1"];
    terminal.step("\r", &parts);
    let screen = terminal.shows(&["maintainer: Say please."]);
    assert_eq!(screen.matches("Say please.").count(), 2, "in the evidence, and at its line");
}

#[test]
fn a_closed_pull_request_is_reopened_as_work_that_can_be_proposed_again() {
    let team = Team::new();
    let world = &team.world;
    let id = team.propose("a");
    team.close(1);
    assert_eq!(world.show(&id)["state"], "cancelled");
    world.ok(&["reopen", &id]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
    world.ok(&["approve", &id, "--pr"]);
    assert_eq!(world.show(&id)["state"], "proposed");
    assert_eq!(team.opened().len(), 2);
}
