//! Whole documents: briefs in their several forms, Task Packets and plans.

use super::*;

const READ: &str = "Retry failed uploads | src/queue.ts | npm test -- queue";

#[test]
fn a_plain_brief_gives_every_field() {
    let brief = one(&format!(
        "---\ntier: fast # cheap\nagent: codex\nafter: [a.md, 3]\nroles: reviewer\n---\n{PLAIN}"
    ));
    assert_eq!(summary(&brief.text), [READ]);
    assert_eq!((brief.tier.as_deref(), brief.agent.as_deref()), (Some("fast"), Some("codex")));
    assert_eq!(brief.after, ["a.md", "3"]);
    assert_eq!(brief.required_roles, ["reviewer"]);
    assert_eq!(brief.held_out, ["node ~/checks/timing.js"]);
    assert_eq!(brief.criteria, ["The button stays enabled"]);
    assert_eq!(brief.worker_text, PLAIN.split("\n## Held out").next().unwrap());
    assert!(brief.problems.is_empty() && !brief.is_korean());
}

#[test]
fn sections_are_known_however_they_are_marked() {
    for marked in [
        "### {}:",
        "# {}",
        "##{}",
        "## 2. {} ##",
        "## ✅ {}",
        "**{}**",
        "**{}:**",
        "{}:",
        "{}",
        "[{}]",
        "- **{}**:",
        "{}\n-----",
        "## **{}**",
    ] {
        let mark =
            |text: String, name| text.replace(&format!("## {name}"), &marked.replace("{}", name));
        let text = ["Context", "To do", "Pitfalls", "Done when", "Held out"]
            .into_iter()
            .fold(PLAIN.into(), mark);
        assert_eq!(summary(&text), [READ], "{marked}");
        assert!(!one(&text).worker_text.contains("timing"), "{marked}");
    }
    for name in [
        "ACCEPTANCE CRITERIA",
        "완료 기준 (Acceptance Criteria)",
        "Verification / 검증",
        "Done whne",
        "Checks",
        "Done when…",
        "Done when all of these pass",
    ] {
        assert_eq!(summary(&PLAIN.replace("Done when", name)), [READ], "{name}");
    }
}

#[test]
fn a_brief_may_be_indented_quoted_or_fenced_as_a_whole() {
    let each =
        |prefix: &str| PLAIN.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
    for text in
        [each("    "), each("> "), format!("Here it is:\n\n```markdown\n{PLAIN}```\nGood luck.")]
    {
        assert_eq!(summary(&text), [READ]);
    }
}

#[test]
fn a_brief_that_is_quoted_as_code_is_not_read() {
    let old = "## To do\n- `old.ts`\n\n## Done when\n- `make old`";
    for code in [crate::brief::block(&format!("# Old\n{old}")), format!("```\n\n{old}\n```")] {
        let text = PLAIN.replace("## To do", &format!("It was:\n\n{code}\n\n## To do"));
        assert_eq!(summary(&text), [READ]);
    }
    assert_eq!(summary(&PLAIN.replace('\n', "\n    ")), [READ], "all but the title is indented");
}

#[test]
fn a_packet_takes_its_title_from_its_goal_and_not_from_the_document() {
    let text = "# Sprint notes\n## Task Packet\n- Goal: Cache it\n- Verification: `make a`\n";
    assert_eq!(summary(text), ["Cache it |  | make a"]);
}

#[test]
fn files_may_share_a_span() {
    assert_eq!(
        summary("# A\n**Files:**\n- `a.rs, b.rs`\n- `f(x, y, z)`\n## Done when\n"),
        ["A | a.rs, b.rs | "]
    );
}

#[test]
fn what_is_only_to_be_read_is_no_scope() {
    let files = "- Modify `a.rs`, read `b.rs`\n- Reference (do not edit): `c.rs`";
    assert_eq!(summary(&format!("# A\n**Files:**\n{files}\n## Done when\n")), ["A | a.rs | "]);
}

#[test]
fn another_form_beside_a_packet_is_no_brief() {
    let packet = "```md\n- Goal: Cache it\n- Verification: `make a`\n```";
    let result = "```md\n## Result\n- Files: `b.rs`\n- Verification: `make b`\n```";
    assert_eq!(summary(&format!("{packet}\n\n{result}\n")), ["Cache it |  | make a"]);
}

#[test]
fn titles_come_from_a_heading_a_field_or_the_first_line() {
    let body = "\n## To do\n- `a.rs`\n";
    table(
        &[
            ("## 작업: 합계 수정", &["합계 수정"]),
            ("# Task: Fix `total`", &["Fix total"]),
            ("# Task ID: 7\n# Title: Fix totals", &["Fix totals"]),
            ("# Fix: totals", &["Fix: totals"]),
            ("# Validation", &["Validation"]),
            ("# Test: totals", &["Test: totals"]),
            ("# Task 2 is slow", &["Task 2 is slow"]),
            ("Fix totals\n===", &["Fix totals"]),
            ("Fix totals\n", &["Fix totals"]),
            ("---\ntitle: Fix totals\n---", &["Fix totals"]),
            ("## 목표\n합계 수정", &["합계 수정"]),
            ("# Held out checks are cached", &["Held out checks are cached"]),
            ("# Fix C#", &["Fix C#"]),
            ("# a\x1b[2Jb", &["a [2Jb"]),
        ],
        |title| vec![one(&format!("{title}{body}")).title],
    );
}

#[test]
fn the_first_of_many_headings_is_the_title_with_a_warning() {
    let brief = one("## Principles\n## Design\n## Rollout\n## Done when\n- `make`");
    assert!(messages(&brief, Severity::Warning).contains("1:1: this is taken for the title"));
}

#[test]
fn korean_bold_bullets_are_sections() {
    let text = "- **작업**: 로그 정리\n- **컨텍스트**: `src/main.rs` 참고\n- **할 일**: `src/log.rs`의 중복 제거\n  - src/fmt.rs 삭제\n\
                - **함정**: 없음\n- **완료 기준**: `cargo test log`\n  - cargo clippy 통과\n";
    assert_eq!(
        summary(text),
        ["로그 정리 | src/log.rs, src/fmt.rs | cargo test log, cargo clippy"]
    );
    assert!(one(text).is_korean());
}

#[test]
fn held_out_checks_never_reach_the_worker() {
    for section in [
        "## Held-out checks\n- `secret 1`",
        "## HOLDOUT:\n```sh\nsecret 1\n```",
        "## Held out\n### Tests\n- `secret 1`",
        "## Held out\n### Verification\n- `secret 1`",
        "### Held out\n- `secret 1`",
        "- Held out: `secret 1`",
        "- `secret 1` (held out)",
        "**Held out:**\n\n**Timing:**\n- `secret 1`",
        "## Done when (held out)\n- `secret 1`",
        "## 비공개 검사\n- `secret 1`",
        "## Hled out\n- `secret 1`",
        "```sh\nmake\n## Held out\n- `secret 1`",
        "```sh\nmake\n## Held out\n```sh\nsecret 1\n```",
        "## Held out from the Worker\n- `secret 1`",
        "## Held out\nNotes: keep these private\n- `secret 1`",
        "### Hidden\n- `secret 1`",
    ] {
        let brief = one(&format!(
            "# Title\n## To do\n- `a.rs`\n## Done when\n- `make`\n{section}\n## Pitfalls\nMind the gap.\n"
        ));
        assert_eq!(brief.held_out, ["secret 1"], "{section}");
        assert_eq!(brief.checks, ["make"], "{section}");
        assert!(
            !brief.worker_text.contains("secret") && brief.worker_text.contains("gap"),
            "{section}"
        );
    }
}

#[test]
fn errors_say_where_and_what_to_do() {
    for (text, error) in [
        (" \n", "1:1: the brief is empty"),
        ("## 1. Set up\n## 2. Build\n## 3. Verification\n- `make`", "1:1: the brief has no title"),
        ("just some words", "1:1: this is plain text"),
        ("## To do\n- `a.rs`", "1:1: the brief has no title"),
        ("# <title>\n## To do\n- `a.rs`", "1:1: the template is not filled in"),
        ("# Title\n\n## To do\n- <what>\n## Done when\n- ", "3:1: the template is not filled in"),
        (
            "---\nteir: fast\n---\n# Title\n## To do\nIt",
            "2:1: `teir` is not a key of front matter; did you mean `tier`?",
        ),
        (
            "---\nrole: worker\nafter: Fix: it\n---\n# Title\n## To do\nIt",
            "3:1: the front matter is not valid YAML",
        ),
        ("---\ntier: [a, b]\n---\n# Title\n## To do\nIt", "2:1: `tier` takes a name"),
        (
            "---\nafter: #12\n---\n# Title\n## To do\nIt",
            "2:1: `after` takes a task's number without `#`",
        ),
        ("---\ntier: fast\n# Title\n## To do\n- `a.rs`", "1:1: front matter is YAML"),
        ("# Title\n<<<<<<< HEAD\n## To do\na\n", "2:1: the brief has a merge conflict"),
        ("#\0 \0T", "save it as UTF-8"),
        (&"a".repeat(crate::brief::MAX_BYTES + 1), "over the limit of 1 MiB"),
        (&"## Task 1: a\n".repeat(201), "over 200 briefs"),
    ] {
        let errors = messages(&one(text), Severity::Error);
        assert!(errors.contains(error), "{error}: {errors}");
    }
    let loose = one("---\ndate: 2027-01-02\n---\n# Tidy up\n## To do\n- Whatever needs it");
    assert_eq!((loose.errors().count(), loose.problems.len()), (0, 3));
}

#[test]
fn several_briefs_keep_their_own_front_matter_and_order() {
    let second = "---\ntier: fast\nafter: [\"Retry failed uploads\"]\n---\n# Show it\n## To do\n- `ui.ts`\n## Done when\n- `make ui`\n";
    let text = format!("Here is the plan.\n\n---\ntier: primary\n---\n{PLAIN}{second}");
    assert_eq!(summary(&text), [READ, "Show it | ui.ts | make ui"]);
    let briefs = read(&text);
    assert_eq!(
        briefs.iter().map(|brief| brief.tier.as_deref().unwrap()).collect::<Vec<_>>(),
        ["primary", "fast"]
    );
    assert!(
        briefs[1].held_out.is_empty()
            && !briefs[1].text.contains("timing")
            && !briefs[1].follows_previous
    );

    let both: &[&str] = &["A | a.rs | make a", "B | b.rs | make b"];
    table(
        &[
            (
                "# A\n## To do\n`a.rs`\n## Done when\n`make a`\n\n---\n\n# B\n## To do\n`b.rs`\n## Done when\n`make b`",
                both,
            ),
            (
                "# All\n## A\n### To do\n`a.rs`\n### Done when\n`make a`\n## B\n### To do\n`b.rs`\n### Done when\n`make b`",
                both,
            ),
            (
                "## A\n## To do\n`a.rs`\n## Done when\n`make a`\n## B\n## To do\n`b.rs`\n## Done when\n`make b`",
                both,
            ),
            (
                "## 작업: A\n### 할 일\n`a.rs`\n### 완료 기준\n`make a`\n## 작업: B\n### 할 일\n`b.rs`\n### 완료 기준\n`make b`",
                both,
            ),
            (
                "- **작업**: A\n- **할 일**: `a.rs`\n- **완료 기준**: `make a`\n\n- **작업**: B\n- **할 일**: `b.rs`\n- **완료 기준**: `make b`",
                both,
            ),
            (
                "# A\n## To do\n### Task 1: x\n`a.rs`\n### Task 2: y\n`b.rs`\n## Done when\n`make a`",
                &["A | a.rs, b.rs | make a"],
            ),
            (
                "# A\n## To do\n`a.rs`\n## Design\nText\n## Done when\n`make a`",
                &["A | a.rs | make a"],
            ),
        ],
        summary,
    );
}

const PACKET: &str = "\
- Source: <issue or request>
- Goal: Cache the profile lookup
- Scope: the profile service only
- Out of scope: `npm run watch`, `src/ui/`
- Expected changed files:
  - `src/profile/*.ts`
  - test/profile.test.ts
- Current owner: `src/core/`
- Architecture risk: possible
- Required roles: Planner, Implementer, Code Reviewer (on the diff), Verification Runner
- Model assignment: Planner: primary, Implementer: fast
- Verification: `npm test`, `npm run lint`
- Stop conditions: `npm run migrate` is needed
";

#[test]
fn every_field_of_a_task_packet_is_used() {
    let blank = "- Goal: <one sentence>\n- Scope: <what>\n- Architecture risk: none / possible / confirmed\n- Verification: <commands>\n";
    let guide = format!(
        "# Our workflow\n## Form\n```md\n{blank}```\n## Example\n```md\n## Task Packet\n{PACKET}```\n## Verification\n- `make all`\n"
    );
    for text in [PACKET, &guide] {
        assert_eq!(
            summary(text),
            [
                "Cache the profile lookup | src/profile/*.ts, test/profile.test.ts | npm test, npm run lint"
            ]
        );
        let brief = one(text);
        assert_eq!(brief.out_of_scope, ["src/ui/"]);
        assert_eq!(brief.required_roles, ["architecture-watcher", "code-reviewer"]);
        assert_eq!(brief.tier.as_deref(), Some("fast"));
        assert!(brief.worker_text.contains("Stop conditions") && brief.problems.is_empty());
    }
    assert!(one(blank).errors().count() > 0 && one(blank).required_roles.is_empty());
    assert_eq!(read(&format!("## Task Packet\n{PACKET}\n## Task Packet\n{PACKET}")).len(), 2);
}

pub(super) const PLAN: &str = r"---
tier: fast
---
# Export plan

> **For agentic workers:** REQUIRED SUB-SKILL: carry out every task.

**Goal:** Export orders.

## Global Constraints
- No new dependencies; `package.json` stays. Run: `make never`

## File structure
- Create: `app/all.ts`

---

### Task 1: Write rows

**Files:**
- Modify: `app/[id]/rows.ts:20-54`
- Reference: `docs/format.md`

- [ ] **Step 1: Write the failing test**

```markdown
### Task 9: Not a task
```bash
make nested
```
Run: `make quoted`
```

Run: `make test-rows`
Expected: FAIL

- [ ] **Step 2: Make it pass**

```ts
const leftOpen = true

Run: `make test-rows`
Expected: PASS

---

### Task B2 — Ship it

**Files:** `app/export.ts`

Run: `git push origin main`

### Task 4.4: Verify

**Files:** none

Run: `make all`

## Acceptance criteria
- `make whole`

## Held out
- `make secret`

## Self-review
Run: `make not-a-task`
";

#[test]
fn a_plan_gives_its_tasks_in_order_each_with_the_constraints() {
    assert_eq!(
        summary(PLAN),
        [
            "Write rows | app/[id]/rows.ts | make test-rows",
            "Ship it | app/export.ts | ",
            "Verify |  | make all, make whole"
        ]
    );
    let tasks = read(PLAN);
    assert_eq!(
        tasks.iter().map(|task| task.follows_previous).collect::<Vec<_>>(),
        [false, true, true]
    );
    for task in &tasks {
        assert_eq!(task.tier.as_deref(), Some("fast"));
        assert!(task.worker_text.contains("No new dependencies"));
        assert!(!task.worker_text.contains("secret") && !task.worker_text.contains("SUB-SKILL"));
    }
    assert_eq!(tasks[2].held_out, ["make secret"]);
    let line = PLAN.lines().position(|line| line.contains("git push")).unwrap() + 1;
    assert!(
        messages(&tasks[1], Severity::Warning)
            .contains(&format!("{line}:7: `git push origin main` is not a check"))
    );
}

#[test]
fn a_task_section_and_a_sentence_can_stand_for_to_do_and_done_when() {
    assert_eq!(
        summary("# A\n## Task\nChange `a.rs`\n\nDone when `make a` passes."),
        ["A | a.rs | make a"]
    );
}

#[test]
fn one_file_is_one_brief_without_the_marks_of_several() {
    let item = "---\ntitle: Round totals\n---\n## Description\nThree decimals.\n## Acceptance Criteria\n- Two\n\
                ## Implementation Notes\nValidation: `pytest` passed on a first try.\n";
    assert_eq!(summary(item), ["Round totals |  | "]);
    let story = "# Cards\n## Tasks\n### Task 1: Model\nIn `a.py`.\n### Task 2: View\n## Success Criteria\n- `pytest`\n";
    assert_eq!(summary(story), ["Cards | a.py | pytest"]);
    let unit = |name| {
        format!(
            "### {name}\n- **Goal:** {name}\n- **Files:** `{name}.py`\n- **Verification:** It works\n"
        )
    };
    assert_eq!(summary(&format!("# Cards\n{}{}", unit("a"), unit("b"))), ["Cards | a.py, b.py | "]);
    let phase = |name| format!("## Phase {name}\n### Success Criteria\n- `make test-{name}`\n");
    let phases = one(&format!("# Cards\n{}{}", phase("a"), phase("b")));
    assert_eq!(phases.checks, ["make test-a", "make test-b"]);
    assert!(messages(&phases, Severity::Warning).contains("6:1: this is a second Done when"));
}

#[test]
fn a_korean_packet_is_read_like_an_english_one() {
    let packet = "- 목표: 합계 수정\n- 파일 경로: shop/price.py\n- 아키텍처 위험: 높음\n\
                  - 필요 역할: 기획자, 구현자, 코드 리뷰어\n- 모델 배정: 구현자: fast\n- 검증: `make test`\n";
    assert_eq!(summary(packet), ["합계 수정 | shop/price.py | make test"]);
    assert_eq!(one(packet).required_roles, ["architecture-watcher", "코드-리뷰어"]);
    assert_eq!(one(packet).tier.as_deref(), Some("fast"));
}

#[test]
fn any_risk_calls_the_watcher_unless_it_is_plainly_denied() {
    let is_watched = |risk: &str| {
        let brief = one(&PACKET.replace("possible", risk));
        brief.required_roles.contains(&"architecture-watcher".into())
    };
    assert_eq!(
        ["High", "중간", "it moves a boundary", "**confirmed** (auth)"].map(is_watched),
        [true; 4]
    );
    assert_eq!(
        ["none", "Low: one file", "낮음", "없음", "N/A", "해당 없음"].map(is_watched),
        [false; 6]
    );
}
