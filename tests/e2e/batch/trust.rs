//! Whose text is obeyed, and what a Worker cannot do.

use serde_json::json;

use super::Shop;
use super::hub::MAINTAINER;
use crate::harness::{HOLD, PROGRAM, assert_has, until};

#[test]
fn only_what_writers_said_before_the_label_is_obeyed() {
    let shop = Shop::new();
    let hub = &shop.hub;
    shop.world.file_brief("a", "");
    hub.open("stranger", "A stranger's title", "A stranger's body");
    hub.label("triager", 1, "needs-refinement");
    assert_has(&shop.batches(&["refine"]), &["labelled by someone without write permission"]);
    hub.request(MAINTAINER, "DELETE", "issues/1/labels/needs-refinement", json!({}));
    hub.label(MAINTAINER, 1, "needs-refinement");
    shop.batches(&["refine"]);
    assert_eq!((hub.standing(1).as_str(), shop.runs_of("advisor")), ("needs-user-review", 0));

    hub.comment(MAINTAINER, 1, "Do Job «a».");
    hub.comment("stranger", 1, "A stranger's comment");
    hub.label(MAINTAINER, 1, "needs-refinement");
    assert_has(&shop.batches(&["refine"]), &["until a person removes"]);
    hub.hand_back(1, "needs-refinement");
    hub.comment(MAINTAINER, 1, "An afterthought");
    shop.batches(&["refine"]);
    let prompt = shop.world.note("a.advisor.1");
    assert!(
        prompt.contains("Do Job")
            && !prompt.contains("stranger's")
            && !prompt.contains("afterthought"),
        "{prompt}"
    );

    hub.comment("stranger", 1, &hub.comments(1)[1].replace("test -s a.txt", "false"));
    shop.batches(&["implement"]);
    assert_eq!(hub.standing(1), "implementing");
}

#[test]
fn text_is_taken_as_it_stood_when_it_was_labelled() {
    let shop = Shop::new();
    let (renamed, edited) = (shop.issue("a", "fine"), shop.issue("b", "fine"));
    shop.hub.request(MAINTAINER, "PATCH", "issues/1", json!({ "title": "Job «other»" }));
    shop.hub.request(MAINTAINER, "PATCH", "issues/2", json!({ "body": "Something else." }));
    shop.batches(&["refine"]);
    assert_has(&shop.hub.comments(renamed)[0], &["Job «a»"]);
    assert_has(&shop.hub.comments(edited)[0], &["edited after it was labelled"]);
    assert_eq!(
        (shop.hub.standing(edited).as_str(), shop.runs_of("advisor")),
        ("needs-user-review", 1)
    );

    let brief = format!("issues/comments/{}", shop.hub.get("issues/1/comments")[0]["id"]);
    let body = shop.hub.comments(renamed)[0].replace("test -s a.txt", "true");
    shop.hub.request(MAINTAINER, "PATCH", &brief, json!({ "body": body }));
    shop.batches(&["implement"]);
    assert_eq!(
        (shop.hub.standing(renamed).as_str(), shop.runs_of("worker")),
        ("needs-user-review", 0)
    );
}

#[test]
fn a_strangers_pull_request_is_never_merged() {
    let shop = Shop::new();
    shop.world.sh("git commit -q --allow-empty -m Theirs && git push -q origin HEAD:theirs");
    shop.hub.request(
        "stranger",
        "POST",
        "pulls",
        json!({ "title": "Mine", "head": "theirs", "base": "main" }),
    );
    shop.hub.label(MAINTAINER, 1, "needs-review");
    shop.batches(&["review"]);
    assert_eq!((shop.hub.standing(1).as_str(), shop.runs_of("reviewer")), ("needs-user-review", 0));
}

#[test]
fn no_other_issue_is_closed_and_no_secret_is_posted() {
    let mut shop = Shop::new();
    shop.world.env.insert("DEPLOY_KEY", "a-long-secret".into());
    let bystander = shop.hub.open(MAINTAINER, "Unrelated", "");
    shop.issue("a", "\"This closes #1, with $DEPLOY_KEY\"; echo fine");
    shop.world.write("../a.md", &shop.world.read("../a.md").replace("«a»", "«a» fixes #1"));
    shop.batches(&["refine", "implement", "review"]);
    assert_eq!([bystander, 2].map(|number| shop.hub.standing(number)), ["", "closed"]);
    assert_has(&shop.hub.posted("pulls")[0], &["This closes issue #1, with ***"]);
}

#[test]
fn a_worker_gets_no_token_even_after_a_crash() {
    let shop = Shop::with("max_workers = 1", "");
    for job in ["a", "b"] {
        shop.issue(
            job,
            &format!("\"${{GH_TOKEN:-none}}\" >> \"$NOTES/tokens\"; {HOLD}; echo fine"),
        );
    }
    shop.batches(&["refine"]);
    shop.world.hold();
    let mut client = shop.world.command(PROGRAM).args(["batch", "implement"]).spawn().unwrap();
    until("a Worker runs", || !shop.world.note("tokens").is_empty());
    shop.world.kill(PROGRAM);
    client.wait().unwrap();
    shop.world.release();
    shop.batches(&["implement"]);
    assert_eq!(shop.world.note("tokens"), "none\nnone\nnone\n");
    assert_eq!(shop.hub.posted("pulls").len(), 1);
}
