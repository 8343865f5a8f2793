//! How issues enter the pipeline: from a smoke test, from a hearing, and with their dependencies.

use serde_json::json;

use super::Shop;
use super::hub::MAINTAINER;
use crate::harness::assert_has;

#[test]
fn a_smoke_failure_opens_one_issue_for_each_symptom() {
    let shop = Shop::with("smoke = 'sh smoke.sh'", "");
    let run_with = |script: &str| {
        shop.world.write("smoke.sh", script);
        shop.world.sh("git add -A && git commit -qm Smoke && git push -q origin main");
        shop.batches(&["smoke", "smoke"])
    };
    assert_has(&run_with("true"), &["TEST_RESULT: PASS"]);
    assert!(shop.hub.writes().is_empty());
    assert_has(&run_with("echo FAIL checkout after $$ ms; exit 1"), &["TEST_RESULT: FAIL"]);
    run_with("echo FAIL checkout after 1$$ ms; exit 1");
    run_with("echo FAIL login; exit 1");
    let [first, second] = shop.hub.posted("issues").try_into().unwrap();
    assert_has(&first, &["**Briefdeck smoke test**", "FAIL checkout"]);
    assert_has(&second, &["FAIL login"]);
    assert_eq!(
        (shop.hub.standing(1).as_str(), shop.hub.comments(1).len()),
        ("needs-refinement", 1)
    );
}

#[test]
fn a_hearing_drafts_each_issue_once_and_leaves_it_to_a_person() {
    let mut shop = Shop::new();
    let briefs = ["a", "b"].map(|job| shop.world.file_brief(job, "")).join(" ");
    shop.world.role("advisor", &format!("cat {briefs}; echo 'PLAN_WRITTEN: 2'"));
    shop.world.write("../notes.txt", "They lose their cart.\n");
    shop.kill_at(&["hearing", "../notes.txt"], "POST .*/issues$");
    shop.change_machine();
    shop.world.ok(&["batch", "hearing", "../notes.txt"]);
    shop.world.ok(&["batch", "hearing", "../notes.txt"]);
    shop.batches(&super::CYCLE);
    assert_eq!((shop.hub.posted("issues").len(), shop.runs_of("advisor")), (2, 2));
    assert_eq!([1, 2].map(|number| shop.hub.standing(number)), ["needs-user-review"; 2]);
    assert_eq!(shop.hub.get("issues/2")["title"], "Job «b»");

    shop.hub.hand_back(2, "ready-for-implementation");
    shop.batches(&["implement"]);
    assert_eq!(shop.hub.get("issues/3")["title"], "[#2] Job «b»");
}

#[test]
fn an_issue_waits_for_what_its_refinement_depends_on() {
    let shop = Shop::new();
    shop.issue("a", "fine");
    shop.issue("b", "fine");
    shop.world.write("../a.md", &(shop.world.read("../a.md") + "\nDepends on: #2\n"));
    assert_has(&shop.batches(&["refine", "implement"]), &["#1 waits for #2."]);
    assert_has(&shop.world.note("a.advisor.1"), &["- #2 Job «b»"]);
    shop.hub.request(MAINTAINER, "PATCH", "issues/2", json!({ "state": "closed" }));
    shop.batches(&["implement"]);
    assert_eq!(shop.hub.standing(1), "implementing");
}

#[test]
fn an_issue_skips_refinement_only_if_it_is_a_brief() {
    let shop = Shop::new();
    let brief = shop.world.read(&shop.world.file_brief("a", "")).replace('\n', "\r\n");
    for body in [brief.as_str(), "Make it faster."] {
        let number = shop.hub.open(MAINTAINER, "A title", body);
        shop.hub.label(MAINTAINER, number, "ready-for-implementation");
    }
    shop.batches(&["implement"]);
    assert_eq!(
        [1, 2].map(|number| shop.hub.standing(number)),
        ["implementing", "needs-refinement"]
    );
}

#[test]
fn the_advisors_question_goes_on_the_issue() {
    let shop = Shop::new();
    shop.issue("a", "fine");
    shop.world.role("advisor", "echo 'BLOCKED: In which currency?'");
    shop.batches(&["refine", "refine"]);
    let [comment] = shop.hub.comments(1).try_into().unwrap();
    assert_has(&comment, &["In which currency?"]);
    assert_eq!(shop.hub.standing(1), "needs-user-review");
}
