//! Pull requests that are stacked on one another.

use super::Team;
use crate::harness::{assert_has, until};

impl Team {
    /// A task on `parent` that adds its job's name to `a.txt`.
    fn extend(&self, parent: &str, job: &str) -> String {
        let script = format!("grep -q {job} a.txt || echo {job} >> a.txt");
        let brief = self.world.brief(job, &script, &["a.txt"], &[&format!("grep -q {job} a.txt")]);
        let id = self.world.json(&["delegate", "--on", parent, &brief])[0]["id"].to_string();
        self.world.wait(&id);
        id
    }

    fn base_of(&self, number: u64) -> String {
        self.hub.get(&format!("pulls/{number}"))["base"]["ref"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_stack_is_proposed_together_and_moves_down_as_it_is_squashed() {
    let team = Team::new();
    let world = &team.world;
    let first = world.attempt(&world.file_brief("a", ""));
    let second = team.extend(&first, "second");
    let third = team.extend(&second, "third");
    assert_has(&world.fails(1, &["approve", &third, "--pr"]), &["built on #2"]);
    world.ok(&["approve", &third, &second, &first, "--pr"]);
    assert_eq!(
        [1, 2, 3].map(|number| team.base_of(number)),
        ["main", "briefdeck/job-a", "briefdeck/job-second"]
    );
    assert_has(team.opened()[2]["body"].as_str().unwrap(), &["stacked on #2"]);
    world.ok(&["wait"]);
    assert_eq!(world.states(), ["proposed"; 3]);

    for (number, next) in [(1, &second), (2, &third)] {
        team.squash(number);
        world.ok(&["wait"]);
        assert_eq!(
            (team.base_of(number + 1), world.standing(next)),
            ("main".into(), "review verified".into())
        );
        world.ok(&["approve", next]);
        assert!(!team.reason(next).contains("conflicts"));
    }
    team.squash(3);
    world.ok(&["wait"]);
    assert_eq!(world.states(), ["landed"; 3]);
    assert_eq!(team.on_remote("show main:a.txt"), "a\nsecond\nthird");
    assert_eq!(world.note("roles").lines().count(), 3, "no Worker had a conflict to resolve");
}

#[test]
fn a_stacked_pull_request_follows_its_parents_fix_and_outlives_its_close() {
    let team = Team::new();
    let world = &team.world;
    let first = team.propose_red();
    let second =
        world.json(&["delegate", "--on", &first, &world.file_brief("b", "")])[0]["id"].to_string();
    world.wait(&second);
    world.ok(&["approve", &second]);
    assert_eq!(team.base_of(2), "briefdeck/job-a");

    world.ok(&["redelegate", &first]);
    world.wait(&first);
    assert_eq!(world.standing(&second), "proposed verified");
    world.ok(&["approve", &first]);
    until("it is moved", || world.standing(&second) == "review verified");
    world.ok(&["approve", &second]);
    assert_eq!(team.on_remote("show briefdeck/job-b:a.txt"), "mended");

    team.close(1);
    assert_eq!(world.wait(&second)["state"], "paused");
    world.ok(&["resume", &second]);
    world.wait(&second);
    world.ok(&["approve", &second]);
    assert_eq!(team.base_of(2), "main");
    assert_eq!(team.on_remote("diff --name-only main...briefdeck/job-b"), "b.txt");
}
