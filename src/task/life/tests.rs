use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::task::PauseKind;

fn live(events: impl IntoIterator<Item = Event>) -> Result<Life, Refusal> {
    events.into_iter().try_fold(Life::new(2), |life, event| life.after(event))
}

fn attempt(verdict: Verdict) -> [Event; 3] {
    [Event::Start, Event::Verify, Event::Judge(verdict)]
}

fn twice(first: Verdict, second: Verdict) -> Life {
    live(attempt(first).into_iter().chain([Event::Redelegate]).chain(attempt(second))).unwrap()
}

#[test]
fn the_second_failure_escalates() {
    let life = twice(Verdict::Failed, Verdict::Failed);
    assert_eq!(life.state, State::Escalated);
    assert_eq!(life.after(Event::Redelegate), Err(Refusal::Escalated));
    assert_eq!(life.after(Event::Revise), Ok(Life::new(2)));
}

#[test]
fn sending_back_flagged_work_is_a_failure_and_polish_is_not() {
    assert_eq!(
        twice(Verdict::Flagged, Verdict::Flagged).after(Event::Redelegate).unwrap().state,
        State::Escalated
    );
    let polished = twice(Verdict::Verified, Verdict::Failed);
    assert_eq!(
        (polished.state.name(), polished.attempt, polished.last_attempt()),
        ("review", 2, 3)
    );
}

#[test]
fn a_rerun_frees_an_escalated_task_and_counts_nothing_twice() {
    let rerun = |life: Life, verdict| {
        life.after(Event::Verify).unwrap().after(Event::Judge(verdict)).unwrap()
    };
    assert_eq!(
        rerun(twice(Verdict::Failed, Verdict::Failed), Verdict::Verified).state.name(),
        "review"
    );
    assert_eq!(
        rerun(live(attempt(Verdict::Failed)).unwrap(), Verdict::Failed).state.name(),
        "review"
    );
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let mut all = vec![
        Event::Wait(Wait::Worker),
        Event::Start,
        Event::Ask(None),
        Event::Pause(Pause::new(PauseKind::Question, "Which?")),
        Event::Resume,
        Event::Verify,
        Event::Rejudge(Verdict::Flagged),
        Event::Redelegate,
        Event::Continue,
        Event::Escalate,
        Event::Revise,
        Event::Approve { overridden: false },
        Event::Approve { overridden: true },
        Event::Refuse(Obstacle::Conflict { files: vec![] }),
        Event::Land(Oid::new("a")),
        Event::Propose(PullStatus::default()),
        Event::Undo(Oid::new("b")),
    ];
    all.extend(
        [Verdict::Verified, Verdict::Unproven, Verdict::Flagged, Verdict::Failed].map(Event::Judge),
    );
    prop::collection::vec(
        prop_oneof![200 => prop::sample::select(all), 1 => Just(Event::Cancel)],
        0..300,
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_order_of_events_breaks_the_rules(events in events(), max_attempts in 1u32..4) {
        let mut life = Life::new(max_attempts);
        for event in events {
            let Ok(next) = life.after(event.clone()) else { continue };
            prop_assert!(next.failures < max_attempts && next.failures < next.attempt);
            if life.state.is_finished() {
                prop_assert_eq!(std::mem::discriminant(&next.state), std::mem::discriminant(&life.state));
            }
            if next.state == State::Landing {
                let Event::Approve { overridden } = event else { panic!("{event:?} began a landing") };
                prop_assert!(matches!(life.verdict, Some(Verdict::Verified | Verdict::Unproven)) || (overridden && life.verdict.is_some()));
            }
            if next.state.name() == "landed" {
                prop_assert!(matches!(life.state.name(), "landing" | "landed"));
            }
            if matches!(next.state.name(), "queued" | "working" | "paused" | "verifying") {
                prop_assert_eq!(next.verdict, None);
            }
            if !matches!(event, Event::Redelegate | Event::Revise) {
                prop_assert_eq!((next.attempt, next.failures), (life.attempt, life.failures));
            }
            prop_assert!(next.state.is_finished() || next.after(Event::Cancel).is_ok());
            life = next;
        }
    }
}
