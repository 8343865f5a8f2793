//! What holds for every key on every screen.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::samples::{BRIEF, draft};
use super::{Bench, ago};
use crate::api::{Decision, Options, Shown};
use crate::config::Land;
use crate::task::*;
use crate::tui::command::KeyScope;
use crate::tui::message::{Approving, Call, Effect, Message, Visit};

const SCREENS: &str = "01234";
const TASK: TaskId = TaskId(3);

impl Bench {
    /// A new interface on `screen`, with a draft and with `shown` wherever it belongs.
    fn start_on(&mut self, screen: char, shown: &Shown) {
        self.app = super::app(&self.folder, Default::default());
        self.app.update(Message::Drafts(vec![draft("retry", BRIEF)]));
        self.dossiers.insert(TASK, shown.clone());
        let task = Box::new(shown.dossier.task.clone());
        self.app.update(Message::Event(crate::api::WatchEvent::Task(task)));
        let finding = Finding {
            id: 1,
            task: None,
            source: "Work".into(),
            text: "Dead code".into(),
            at: ago(9),
        };
        let history = vec![shown.dossier.task.clone()];
        let findings = Vec::from_iter((!history[0].state().is_finished()).then_some(finding));
        self.app.update(Message::Backlog { findings, history, rates: Vec::new() });
        self.press(&screen.to_string());
        self.calls.clear();
        self.effects.clear();
    }
}

fn ends_work(call: &Call) -> bool {
    matches!(
        call,
        Call::Approve(_)
            | Call::Discard(..)
            | Call::Dismiss(_)
            | Call::Stop(_)
            | Call::TakeOver(_)
            | Call::Decide(
                _,
                Decision::Escalate
                    | Decision::Cancel
                    | Decision::Undo
                    | Decision::Redelegate { .. }
            )
    )
}

#[test]
fn every_key_acts_or_says_why_not_and_none_ends_work_unasked() {
    let mut bench = Bench::new();
    bench.resize((80, 24));
    let verified = bench.totals(3, Verdict::Verified);
    let mut landed = verified.clone();
    landed.dossier.task.life.state =
        State::Landed { commit: Oid::new("0123456789ab"), undone_by: None };
    let open = SCREENS.chars().map(|screen| (screen, &verified));
    for (screen, shown) in open.chain([('4', &landed)]) {
        // A move may already be at its end, and a view at the setting that its key asks for.
        let is_move = |key: &char| "hjklgG[]{}+=-v".contains(*key) || *key == screen;
        for key in (' '..='~').filter(|key| !is_move(key)) {
            bench.start_on(screen, shown);
            let before = bench.text();
            bench.press(&key.to_string());
            let has_acted = !bench.calls.is_empty() || !bench.effects.is_empty();
            assert!(has_acted || bench.text() != before, "`{key}` is dead on screen {screen}");
            assert!(!bench.calls.iter().any(ends_work), "`{key}` on {screen}: {:?}", bench.calls);
        }
    }
}

#[test]
fn a_key_of_a_task_does_the_same_on_every_screen_that_shows_one() {
    let mut bench = Bench::new();
    let shown = bench.totals(3, Verdict::Verified);
    let cases = [
        ("ey", Call::Decide(TASK, Decision::Escalate)),
        ("xy", Call::Decide(TASK, Decision::Cancel)),
        ("Uy", Call::Decide(TASK, Decision::Update)),
        ("Cmake lint\r", Call::Decide(TASK, Decision::AddCheck { command: "make lint".into() })),
        ("!", Call::Visit(TASK, Visit::Shell)),
        ("&npm start\r", Call::Visit(TASK, Visit::App("npm start".into()))),
        ("mShorter.\r", Call::Steer(TASK, crate::api::Steer::Message { text: "Shorter.".into() })),
        (
            "ay",
            Call::Approve(Approving {
                land: Some(Land::Branch),
                ..crate::tui::approve::of(&shown.dossier.task).unwrap()
            }),
        ),
        (
            "^\rDocument it\r\r",
            Call::Quick(
                "Document it".into(),
                Vec::new(),
                Options { on: Some(TASK), ..Options::default() },
            ),
        ),
    ];
    for (screen, (keys, call)) in "023".chars().cartesian_product(&cases) {
        bench.start_on(screen, &shown);
        bench.press(keys);
        assert_eq!(bench.calls, std::slice::from_ref(call), "{keys:?} on screen {screen}");
    }
}

#[test]
fn no_key_has_two_meanings() {
    let mut meanings: BTreeMap<&str, Vec<KeyScope>> = BTreeMap::new();
    let scopes = KeyScope::ALL.iter().filter(|scope| scope.place().is_some());
    for entry in
        scopes.chain(&[KeyScope::Everywhere, KeyScope::Moving]).flat_map(|scope| scope.commands())
    {
        for key in entry.keys.split_whitespace() {
            meanings.entry(key).or_default().push(entry.scopes[0]);
        }
    }
    meanings.retain(|_, scopes| !scopes.iter().all_equal());
    // One verb, on whatever is selected: open, accept, refuse, reply, end, revise, mark, next.
    let one_verb = ["enter", "a", "A", "y", "N", "m", "x", "B", "space", "[", "]"];
    meanings.retain(|key, _| !one_verb.contains(key));
    assert_eq!(meanings, BTreeMap::new());
}

#[test]
fn a_key_that_has_moved_names_the_new_one_where_that_works() {
    let mut bench = Bench::new();
    bench.resize((80, 24));
    let shown = bench.totals(3, Verdict::Verified);
    for (screen, key, message) in [
        ('1', "e", "For “edit”, press enter. That key is “escalate” on a task."),
        ('1', "r", "For “race”, press alt-r. That key is “re-delegate” on a task."),
        ('1', "s", "For “ship”, press alt-s. That key is “side by side” in Verify."),
        ('4', "s", "For “ship”, press alt-s."),
    ] {
        bench.start_on(screen, &shown);
        bench.press(key);
        bench.find(message);
        bench.press("do it quickly\r");
        assert!(bench.calls.is_empty() && bench.effects.is_empty(), "`{key}` on {screen}");
    }
    // Workers ships nothing, and a first attempt has none before it.
    for (screen, key) in [('2', "s"), ('3', "i"), ('3', "d")] {
        bench.start_on(screen, &shown);
        bench.press(key);
        bench.find("That key is");
        assert!(!bench.text().contains("For “"), "`{key}` on {screen}");
    }
}

#[test]
fn a_one_line_task_starts_on_every_screen() {
    let mut bench = Bench::new();
    let shown = bench.totals(3, Verdict::Verified);
    for screen in SCREENS.chars() {
        bench.start_on(screen, &shown);
        bench.press("omake it quick\r\r");
        let quick = Call::Quick("make it quick".into(), Vec::new(), Options::default());
        assert_eq!(bench.calls, [quick], "on screen {screen}");
    }
}

#[test]
fn a_draft_starts_on_the_uncommitted_edits() {
    let mut bench = Bench::new();
    bench.send(Message::Drafts(vec![draft("retry", BRIEF)]));
    bench.press("^\r");
    assert!(matches!(bench.calls.last(), Some(Call::Delegate(_, options)) if options.uncommitted));
}

#[test]
fn the_sentence_after_a_refused_key_runs_nothing() {
    let mut bench = Bench::new();
    let shown = bench.totals(3, Verdict::Verified);
    bench.start_on('2', &shown);
    bench.press("c");
    bench.find("That key is “comment” in Verify.");
    bench.press("quit 3 times, ay\r");
    bench.find("What you typed after it was ignored.");
    assert!(bench.calls.is_empty() && bench.effects.is_empty());
    bench.press("q");
    assert!(matches!(bench.effects[..], [Effect::Quit]));
}

#[test]
fn a_task_is_reached_by_its_number() {
    let mut bench = Bench::new();
    for (id, verdict) in [(3, Verdict::Verified), (14, Verdict::Failed)] {
        bench.announce(&bench.totals(id, verdict));
    }
    bench.press("#14\r");
    bench.find("FAILED");
    bench.press("#x\r");
    bench.find("“x” is no task's number.");
}
