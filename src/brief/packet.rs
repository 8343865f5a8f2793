//! The fields of a Task Packet that say who does the work.

use itertools::Itertools;
use regex::regex;

use super::Brief;
use super::labels::{self, Section::*};
use super::outline::OutlinedBlock;
use super::words::{has, in_word, letters, unmarked};

/// Parts that every task has anyway: its author, its Worker, and Briefdeck as the one who verifies.
const ALWAYS_THERE: &str = "planner advisor orchestrator mainagent implementer worker verificationrunner verifier \
    tester 플래너 기획자 계획자 어드바이저 구현자 작업자 워커 검증자 검증실행자";

const NO_RISK: &str =
    "none no not low minimal negligible unlikely 없음 없다 낮음 낮다 하 해당 아니오 아니요";

pub(super) fn read(placed: &[OutlinedBlock], brief: &mut Brief) {
    let mut is_risk_read = false;
    for one in placed.iter().filter(|one| one.block.is_prose() && !one.text.is_empty()) {
        let text = one.text.replace(['`', '*'], "").to_lowercase();
        let is_blank =
            labels::is_placeholder(&text) || is_menu(&text) && one.section != Some(Roles);
        match one.section {
            Some(Roles | Risk | Model | Files | ToDo) if is_blank => {
                brief.warn(&one.block.line, &one.text, "this placeholder is not filled in");
            }
            Some(Roles) => brief.required_roles.extend(roles(&text)),
            // Any risk calls the watcher, in whatever words, unless it is plainly denied.
            Some(Risk) if !std::mem::replace(&mut is_risk_read, true) => {
                let first = unmarked(&text).split(|c| !in_word(c)).next().unwrap_or_default();
                if !labels::is_nothing(&text) && !has(NO_RISK, first) {
                    brief.required_roles.push("architecture-watcher".into());
                }
            }
            Some(Model)
                if assign(&text, brief).is_none() && one.opens && !labels::is_nothing(&text) =>
            {
                let message =
                    "no tier or model for the implementer is named here, so the role's own is used";
                brief.warn(&one.block.line, &one.text, message);
            }
            _ => {}
        }
    }
    brief.required_roles = brief.required_roles.drain(..).unique().collect();
}

/// Whether a value still lists its choices, as `none / possible / confirmed` does.
fn is_menu(text: &str) -> bool {
    let choices: Vec<_> = text.split(['/', '|']).map(str::trim).collect();
    let is_word = |choice: &&str| !choice.is_empty() && choice.chars().all(in_word);
    text.contains(' ') && choices.len() > 2 && choices.iter().all(is_word)
}

/// Role names as people write them in a list, such as "Code Reviewer (after the tests)".
fn roles(list: &str) -> Vec<String> {
    let list = regex!(r"\([^)]*\)|(:| [—–-] ).*").replace_all(list, "");
    let names = regex!(r"[,;+&→·、]|->|\b(and|then|및)\b").split(&list).map(role_name);
    names.filter(|name| !labels::is_nothing(name)).collect()
}

/// A slash may part two roles or stand in the name of one, which only the roles can tell.
fn role_name(written: &str) -> String {
    let parts = written.trim_end_matches('.').split('/');
    let parts = parts.filter(|part| !has(ALWAYS_THERE, &letters(part)));
    parts.map(|part| part.split_whitespace().join("-")).join("/")
}

/// Takes the Worker's part of an assignment such as "planner: primary, implementer: fast", if it has one.
fn assign(text: &str, brief: &mut Brief) -> Option<()> {
    let own = text
        .split([',', ';'])
        .find(|clause| regex!(r"implementer|worker|구현|작업자|워커").is_match(clause));
    let names_roles =
        regex!(r"planner|advisor|review|watcher|runner|writer|analyst|플래너|기획|리뷰|검토|검증")
            .is_match(text);
    let clause = own.or((!names_roles).then_some(text))?;
    let tier = regex!(r"\b(primary|lightweight|fast)\b").find(clause);
    let model = regex!(r"\b(opus|sonnet|haiku|(gpt|claude|gemini)-[\w.-]*\w)\b").find(clause);
    let field = if tier.is_some() { &mut brief.tier } else { &mut brief.model };
    field.get_or_insert(tier.or(model)?.as_str().into());
    Some(())
}
