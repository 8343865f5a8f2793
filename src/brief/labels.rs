//! The table of section names, and the ways in which a line can carry one.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::regex;

use super::blocks::{Block, BlockKind};
use super::words::{after_any, has, in_word, is_hangul, letters, unmarked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    Title,
    Packet,
    Goal,
    Context,
    ToDo,
    Files,
    Steps,
    Pitfalls,
    DoneWhen,
    HeldOut,
    OutOfScope,
    StopIf,
    Roles,
    Model,
    Risk,
    Notes,
}

/// How surely a name starts a section, and is not a sub-heading of the one that it stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Loose,
    Plain,
    Main,
}

/// Each section's main, plain and loose names, in lower case and with letters only.
#[rustfmt::skip]
const NAMES: [(Section, [&str; 3]); 16] = [
    (Section::Title, ["", "", "title task brief 작업 제목 작업명 태스크 브리프"]),
    (Section::Packet, ["", "taskpacket 태스크패킷 작업패킷 작업지시서", ""]),
    (Section::Goal, ["", "", "goal goals objective purpose 목표 목적 작업목표"]),
    (Section::Context, ["context 컨텍스트 콘텍스트", "background 배경 맥락 작업배경",
        "overview summary problem description why motivation 개요 요약 현황 문제"]),
    (Section::ToDo, ["todo todos 할일 해야할일", "whattodo scope inscope 작업내용 작업범위",
        "changes changesrequired work requirements deliverables 범위 요구사항 변경사항 수정사항 구현내용"]),
    (Section::Files, ["", "expectedchangedfiles filestochange filestomodify filestoedit filestocreate \
        filestocreatemodify allowedfiles allowedpaths 변경대상파일 수정대상파일 예상변경파일 파일경로 변경예상파일",
        "files file changedfiles affectedfiles targetfiles expectedfiles fileslikelytouched paths 파일 대상파일 변경파일 수정파일 파일목록 경로"]),
    (Section::Steps, ["", "", "steps tasks plan implementation implementationsteps instructions 단계 구현 구현단계 구현계획"]),
    (Section::Pitfalls, ["pitfalls pitfall 함정", "gotchas traps caveats watchout 주의사항 위험요소 주의할점",
        "risks constraints globalconstraints warning 주의 제약 제약사항 제약조건 리스크"]),
    (Section::DoneWhen, ["donewhen acceptancecriteria definitionofdone 완료기준 완료조건",
        "donecriteria doneif doneonce completewhen completioncriteria successcriteria exitcriteria acceptance \
         acceptancetests acceptancechecks dod verification verificationcommands verificationsteps howtoverify \
         howtotest testplan validation validationcommands checks 검증 검증기준 검증방법 검증명령 검증명령어 수용기준 인수조건 인수기준 성공기준 확인방법",
        "check tests testing verify 테스트 확인"]),
    (Section::HeldOut, ["heldout holdout heldback hiddenchecks hiddencheck hiddentests secretchecks privatechecks \
        비공개검사 비공개검증 비공개테스트 숨은검사 숨김검사 홀드아웃", "", "hidden 비공개"]),
    (Section::OutOfScope, ["outofscope 제외범위", "notinscope nongoals donottouch donttouch forbiddenchanges donotchange donotmodify \
        offlimits forbiddenfiles 범위밖 범위외 범위제외 하지말것 금지사항 수정금지", "excluded donot dont 제외 금지"]),
    (Section::StopIf, ["stopif stopconditions 중단조건", "stopcondition stopwhen 중지조건", ""]),
    (Section::Roles, ["", "requiredroles 필요역할 필요한역할 필수역할", ""]),
    (Section::Model, ["", "modelassignment 모델배정 모델할당 모델지정", ""]),
    (Section::Risk, ["", "architecturerisk architecturalrisk 아키텍처위험 아키텍처위험도 아키텍처리스크 구조위험", ""]),
    (Section::Notes, ["", "currentowner implementationnotes devnotes 현재담당 현재담당자", "source notes references reference seealso interfaces architecture \
        techstack dependencies dependson 참고 참고자료 비고 메모 출처"]),
];

static TABLE: LazyLock<HashMap<&str, (Section, Weight)>> = LazyLock::new(|| {
    let mut table = HashMap::new();
    for (section, names) in NAMES {
        for (names, weight) in names.into_iter().zip([Weight::Main, Weight::Plain, Weight::Loose]) {
            table.extend(names.split_whitespace().map(|name| (name, (section, weight))));
        }
    }
    table
});

pub(super) const COLONS: [char; 2] = [':', '：'];

/// A section's name at the start of a block.
#[derive(Clone, Debug)]
pub(super) struct SectionLabel {
    pub section: Section,
    pub weight: Weight,
    /// What follows the name on its line.
    pub value: String,
}

pub(super) fn label(block: &Block) -> Option<SectionLabel> {
    if !block.is_prose() || block.kind == BlockKind::Quote {
        return None;
    }
    let heading = block.level().is_some();
    // "Done when `make` passes."
    let sentence = block.text.strip_prefix("Done when ").filter(|rest| rest.starts_with('`'));
    let keyed = sentence.map(|value| ("Done when", value)).or_else(|| key_and_value(&block.text));
    let (name, value) = keyed.unwrap_or((&block.text, ""));
    let bare = !heading && name.len() == block.text.len();
    if name.contains('`') || bare && name.split(' ').count() > 4 {
        return None;
    }
    let (section, weight) = section_named(name, heading || value.is_empty() && !bare)?;
    // A word alone on a line, or a sentence that starts with one, is no label.
    if bare && (weight == Weight::Loose || block.kind == BlockKind::Item && weight < Weight::Main) {
        return None;
    }
    Some(SectionLabel { section, weight, value: value.into() })
}

/// Splits `**Key:** value`, `**Key** value` and `Key: value`, if the key is short and plain.
pub(super) fn key_and_value(text: &str) -> Option<(&str, &str)> {
    let (key, value) = bold(text).or_else(|| text.split_once(COLONS))?;
    ((1..=60).contains(&key.chars().count()) && !key.contains('`')).then(|| (key, value.trim()))
}

fn bold(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(|c| !in_word(c) && !"`*".contains(c));
    let marks = text.get(..2).filter(|marks| ["**", "__"].contains(marks))?;
    let (key, rest) = text[2..].split_once(marks).filter(|(key, _)| !key.contains(['*', '`']))?;
    let name = key.trim_end().strip_suffix(COLONS);
    match regex!(r"^(?:\s*\([^)]*\))?(?:\s*[:：—–]|\s+-\s|\s*$)").find(rest) {
        Some(divider) => Some((name.unwrap_or(key), &rest[divider.end()..])),
        None => Some((name.filter(|name| !name.contains(COLONS))?, rest)),
    }
}

/// Looks a name up whole, then each language of a bilingual one. A heading may be misspelt.
fn section_named(name: &str, heading: bool) -> Option<(Section, Weight)> {
    if name.len() > 120 {
        return None;
    }
    // "2. Context" is numbered, but "Task 2" is another name than "Task".
    let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
    let whole = letters(name);
    let parts = name.split(['(', '/', '|', '（', '—', '–']).flat_map(|part| part.split(" - "));
    let parts: Vec<_> = parts.map(letters).collect();
    let held_out = || {
        regex!(
            r"^h[eo]ldout(checks?|tests?|commands?|criteria|verification)?($|from|for|not|never)"
        )
    };
    if parts.iter().any(|part| part.contains("ldout") && held_out().is_match(part)) {
        return Some((Section::HeldOut, Weight::Main));
    }
    if heading && (whole.starts_with("donewhen") || whole.starts_with("acceptancecriteria")) {
        return Some((Section::DoneWhen, Weight::Main));
    }
    let mixed = name.contains(is_hangul);
    let names = [&whole].into_iter().chain(parts.iter().take(if mixed { 2 } else { 1 }));
    let found = names
        .filter_map(|name| TABLE.get(name.as_str()).copied())
        .reduce(|best, next| if next.1 > best.1 { next } else { best });
    found.or_else(|| {
        let long = ["donewhen", "acceptancecriteria", "definitionofdone", "heldout", "outofscope"];
        let near = (heading && whole.len() < 24)
            .then(|| similar::get_close_matches(whole.as_str(), &long, 1, 0.85))?;
        TABLE.get(near.first()?).copied()
    })
}

/// The title in a plan's heading such as `Task 10a: Export rows`. It may be empty.
pub(super) fn task_title(heading: &str) -> Option<&str> {
    let start = heading.trim_start_matches(|c| !in_word(c) && c != '`');
    let rest = after_any("task 작업 태스크", start).filter(|rest| !rest.starts_with(COLONS))?;
    let numbered = regex!(
        r"^\s*#?(?:[A-Z]{0,4}-?[0-9]+(?:[.-]?[0-9]+)*[A-Za-z]?|\s[A-Z])\b(?:\s*\([^)]*\))?[\]*]*(\s*[:：.)—–·-]+)?\s*(.*)"
    );
    let found = numbered.captures(rest)?;
    let title = found.get(2)?.as_str();
    (found.get(1).is_some() || !title.starts_with(char::is_lowercase)).then_some(title)
}

/// Whether a block starts a step of a plan's task.
pub(super) fn is_step(text: &str) -> bool {
    let text = unmarked(text);
    let unnumbered = text.trim_start_matches(char::is_numeric);
    after_any("step 단계", text).is_some_and(|rest| rest.trim_start().starts_with(char::is_numeric))
        || unnumbered.len() < text.len() && unnumbered.trim_start().starts_with("단계")
}

/// Whether a value says that there is nothing to say.
pub(super) fn is_nothing(text: &str) -> bool {
    let said = text.trim_matches(|c| !in_word(c));
    said.is_empty()
        || has("none n/a nothing 없음 없다 해당없음", &said.to_lowercase().replace(' ', ""))
}

/// Whether a value is a template's, still waiting to be filled in.
pub(super) fn is_placeholder(text: &str) -> bool {
    let text = text.trim_matches(['`', '*', '_']);
    has("... … tbd tbd.", &text.to_lowercase())
        || text.starts_with(['<', '{', '['])
            && regex!(r"^(<[^<>]*>|\{\{[^{}]*\}\}|\[[\w ]+ [\w ]+\])[`*_.]*$").is_match(text)
}

/// Whether a line is plainly the document's own, and not code from a fence that was left open.
pub(super) fn is_structure(line: &str) -> bool {
    is_section_heading(line)
        || regex!(r"^\s*(- \[.\] )?\*\*Step \d|^(Run|Expected):").is_match(line)
}

/// Whether a line heads a section or a task, at a level that a comment in code does not have.
pub(super) fn is_section_heading(line: &str) -> bool {
    let heading = line.strip_prefix("##").map(|rest| rest.trim_start_matches('#').trim());
    heading.is_some_and(|name| task_title(name).is_some() || section_named(name, false).is_some())
}
