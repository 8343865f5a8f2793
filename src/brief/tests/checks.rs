//! What is a check, and what is not.

use super::*;

fn done_when(lines: &str) -> Brief {
    one(&format!("# Title\n## To do\n- `a.rs`\n## Done when\n{lines}\n"))
}

fn step(lines: &str) -> Brief {
    one(&format!("### Task 1: Title\n**Files:**\n- Modify: `a.rs`\n\n{lines}\n"))
}

#[test]
fn a_span_alone_is_run_exactly_as_written() {
    for command in [
        "./test.sh",
        "make",
        "true",
        "false",
        "test -s a.txt",
        "cat; sleep 9",
        "exit 0",
        "sleep 600",
        "scripts/check.sh",
        "bin/test",
        "./configure",
        "/usr/bin/true",
        "~/checks/timing",
        "pytest",
        "CI=1 FOO='a b' npm test",
        "grep -qx \"one  two\" README.md",
        "! grep -r TODO src/",
        "[ -f shop/cart.py ]",
        "yes | grep -q y",
        "python3 -c 'import shop.cart; print(1)'",
        "test -s '한글 파일.txt'",
        "grep -q 통과 결과.txt",
        "mytool input.txt",
        "mytool",
        "(cd web && npm test)",
        "cd web && npm test",
        "cd web",
        "sort <in >out",
        "grep -q '<title>' index.html",
        "echo **a** __b__ &amp;",
        "npm run dev & sleep 2; curl -f localhost:$PORT",
        "timeout 5 npm run dev",
        "git push --dry-run",
        "grep -q 'git push' docs/a.md",
        "npm run test:server",
        "vitest run",
        "jest --watchAll=false",
        "docker compose up -d --wait",
        "node_modules/.bin/jest",
        ".venv/bin/python -m pytest tests/a.py",
        "tools/lint.py src/a.py",
        "tools/verify data.json",
        "grep -q '<!-- x -->' a.md",
        "test -f Done: when",
        "sh -c 'exit 3' || true",
        "$NOTES/check",
        "for f in a b; do test -s $f; done",
        "diff <(sort a) b",
    ] {
        let brief = done_when(&format!("- `{command}`"));
        assert_eq!(brief.checks, [command]);
        assert_eq!((brief.problems, brief.criteria), (vec![], vec![]), "{command}");
    }
}

#[test]
fn a_name_alone_is_not_run_and_a_warning_says_so() {
    for name in [
        "src/queue.ts",
        "Makefile",
        ".env",
        "shop/",
        "docs/read me.md",
        "한글 파일.txt",
        "total()",
        "/api/users",
        "GET /health",
        "check.sh",
        "./README.md",
        "from tests.helpers import make_card",
        "import pandas as pd",
        "total = price * count",
        "flex items-center gap-2",
        "user_id",
        "[ ] No version bump",
        "SELECT * FROM orders",
    ] {
        let brief = done_when(&format!("- `{name}`"));
        assert!(brief.checks.is_empty(), "{name}");
        assert!(
            messages(&brief, Severity::Warning)
                .contains(&format!("5:3: `{name}` is not read as a command"))
        );
    }
}

#[test]
fn commands_are_found_however_the_line_is_written() {
    table(
        &[
            ("- ``test `cat a` = b``", &["test `cat a` = b"]),
            ("- ```npm test```", &["npm test"]),
            ("* [x] **`make check`** ✅", &["make check"]),
            ("1) `$ go vet ./...`.", &["go vet ./..."]),
            ("• `npm test`", &["npm test"]),
            ("- `{ make || true; } && sh t.sh`", &["{ make || true; } && sh t.sh"]),
            ("-`npm test`", &["npm test"]),
            ("`npm test`\n`npm run lint`", &["npm test", "npm run lint"]),
            ("> `npm test`", &["npm test"]),
            ("- `npm test` and `npm run lint` pass", &["npm test", "npm run lint"]),
            ("- `make` succeeds", &["make"]),
            ("- `./test.sh` passes", &["./test.sh"]),
            ("- [ ] #1 npx tsc --noEmit passes", &["npx tsc --noEmit"]),
            ("- `node check.js` exits 0", &["node check.js"]),
            ("- make tests pass", &[]),
            ("- `pytest` (the whole suite)", &["pytest"]),
            ("- Tests: `pytest`", &["pytest"]),
            ("- All tests pass (`cargo test`)", &["cargo test"]),
            ("- Run `pytest`", &["pytest"]),
            ("- `pytest tests/a.py` no longer fails", &["pytest tests/a.py"]),
            ("- `npm test` fails before the change and passes after", &["npm test"]),
            ("- `npm run build`가 오류 없이 끝난다", &["npm run build"]),
            ("- `pytest -q\n  tests/a.py`", &["pytest -q tests/a.py"]),
            ("- Backend\n  - `cargo test`\n- `cargo test`", &["cargo test"]),
            ("### Backend\n- `cargo test`\n### Tests\n- `npm test`", &["cargo test", "npm test"]),
            ("| Check | Result |\n|---|---|\n| `ls \\| grep a` | passes |", &["ls | grep a"]),
            ("- npm run typecheck 통과", &["npm run typecheck"]),
            ("- npm test가 통과한다", &["npm test"]),
            ("- npm run lint, npm test 통과", &["npm run lint", "npm test"]),
            ("- cargo test passes.", &["cargo test"]),
            ("- go test ./...", &["go test ./..."]),
            ("- ruff check .", &["ruff check ."]),
            ("- make test.", &["make test"]),
            ("- make", &["make"]),
            ("- ./test.sh", &["./test.sh"]),
            ("- pytest -k 'passes or fails' (all green)", &["pytest -k 'passes or fails'"]),
            ("- CI=1 npm test should pass", &["CI=1 npm test"]),
            ("- Lint: npm run lint", &["npm run lint"]),
            ("- Context: `make test`\n- `tsc` 에러 없음", &["make test", "tsc"]),
            ("```sh\ncd web\n\n# all\nnpm test\n```", &["cd web\n\n# all\nnpm test"]),
            ("- Then:\n  ~~~sh\n  mytool a\n    b\n  ~~~", &["mytool a\n  b"]),
            ("```console\n$ cd web\n$ npm test\nok 3\n```", &["cd web\nnpm test"]),
            ("\n    cd web\n    npm test", &["cd web\nnpm test"]),
            ("```sh\nnpm test\nnpm run dev\n```", &["npm test"]),
            ("```sh\nnpm test", &["npm test"]),
            ("```sh\nnpm test \\ \n  --ci \n```", &["npm test \\\n  --ci"]),
            ("\x1b[32m- `npm test`\x1b[0m", &["npm test"]),
            ("- `cd /Users/kim/shop && npm test`", &["npm test"]),
        ],
        |lines| done_when(lines).checks,
    );
}

#[test]
fn prose_is_a_criterion_and_never_run() {
    for line in [
        "The button stays enabled",
        "`src/queue.ts` reads well",
        "`total()` returns `true` for `/api/cart`",
        "make sure that it works",
        "go through the list",
        "test coverage stays high",
        "git history is clean",
        "npm packages updated",
        "No new `npm` packages",
        "Do not run `npm run migrate`",
        "find 3 examples",
        "`export default` is gone",
        "The header says `not found`",
        "`npm run migrate`는 실행하지 않는다",
        "`GET /health` returns 200",
        "`isValid` passes",
        "`git diff` shows only these files",
        "`check.sh` is documented",
        "python 3.9 still works",
        "pytest fixtures are shared",
    ] {
        let brief = done_when(&format!("- {line}"));
        assert_eq!((brief.checks, brief.criteria), (vec![], vec![line.to_owned()]));
    }
    assert_eq!(done_when("- `node a.js` prints 3").criteria, ["`node a.js` prints 3"]);
    assert!(done_when("It prints:\n```\ntotal 3\n```\n<!-- - `make` -->").checks.is_empty());
}

#[test]
fn what_cannot_be_a_check_is_named_with_the_reason() {
    for (line, reason) in [
        ("`npm run dev`", "never ends"),
        ("npm run dev 실행 후 화면 확인", "never ends"),
        ("`cd web && PORT=1 pnpm dev`", "never ends"),
        ("`npx jest --watch`", "never ends"),
        ("`python3 -m http.server`", "never ends"),
        ("`docker compose up`", "never ends"),
        ("`python manage.py runserver 8000`", "never ends"),
        ("`npm test && git push`", "pushes"),
        ("`timeout 60 env CI=1 git push`", "pushes"),
        ("`sudo sh -c 'make && git push'`", "pushes"),
        ("`uv run --with rich uvicorn app:api`", "never ends"),
        ("`npx wrangler pages deploy`", "deploys"),
        ("`./scripts/deploy.sh`", "deploys"),
        ("`npm test -- <name>`", "placeholder"),
        ("`ssh pi@<host>`", "placeholder"),
        ("`<command>`", "placeholder"),
        ("`npm test", "backtick"),
    ] {
        let brief = done_when(&format!("- {line}"));
        assert!(brief.checks.is_empty(), "{line}");
        assert!(
            messages(&brief, Severity::Warning).contains(reason),
            "{line}: {:?}",
            brief.problems
        );
    }
}

#[test]
fn a_command_that_is_not_stated_is_only_suggested() {
    let read = |lines: &str| {
        let brief = done_when(lines);
        assert!(brief.checks.is_empty(), "{lines}");
        suggested(&brief)
    };
    table(
        &[
            ("- `mytool verify` passes", &["mytool verify"]),
            ("- `node a.js` prints 3", &["node a.js"]),
            ("- After `npm run import`, the tests pass", &["npm run import"]),
            ("- `pytest` passed on the first try", &["pytest"]),
            ("- test -s a.txt", &["test -s a.txt"]),
            ("- `grep -r old src` returns nothing", &["grep -r old src"]),
            ("- `node a.js bad` exits with code 2", &["node a.js bad"]),
            ("### Manual verification\n- `node seed.js`", &["node seed.js"]),
            ("Before you start:\n```sh\ntest ! -d docs\n```", &["test ! -d docs"]),
            ("- 수동 확인\n  - `npm run import`", &["npm run import"]),
            ("- It has these fields:\n  - `email`", &["email"]),
            ("```\nmytool a\n```", &["mytool a"]),
            ("```\ntests/\n├── a.py\n```", &[]),
            ("## Appendix\n### Verification\n```sh\nssh pi reboot\n```", &["ssh pi reboot"]),
            ("- `git status` is clean", &["git status"]),
            ("- `grep -r old src`\n  Expected: no matches", &["grep -r old src"]),
            ("## Log\n**Verification**:\n```sh\nnpm test\n```", &["npm test"]),
            ("## Testing\n- `npm test` - in watch mode", &["npm test"]),
            ("```sh\n# Manual testing\nnode a.js\n```", &["# Manual testing\nnode a.js"]),
        ],
        read,
    );
    assert_eq!(one("## 작업: 수동 저장\n### 완료 기준\n- `make`").checks, ["make"]);
    assert_eq!(suggested(&one("## Task 2: Import (manual)\nRun: `make test`")), ["make test"]);
    let after_the_manual_part =
        done_when("### Manual\n- `node a.js`\n### Automated\n- `node b.js`");
    assert_eq!(after_the_manual_part.checks, ["node b.js"]);
}

#[test]
fn accepting_a_line_makes_checks_of_its_suggestions_and_moves_no_line() {
    let text = "# T\r\n## Done when\r\n- `node a.js` prints 3\r\n- `node b.js` prints 4\r\n\
                ### By hand\r\n```sh\r\nnode c.js\r\n```\r\n## Held out\r\n- `node d.js` prints 5\r\n";
    let lines: Vec<_> = one(text).suggestions().map(|(line, _)| line).collect();
    assert_eq!(lines, [3, 4, 6, 10]);
    let brief = one(&crate::brief::accept(text, &[3, 6, 10]));
    assert_eq!(brief.checks, ["node a.js", "node c.js"]);
    assert_eq!(brief.held_out, ["node d.js"]);
    assert_eq!(brief.suggestions().collect::<Vec<_>>(), [(4, "node b.js")]);
    assert_eq!(one(&brief.text), brief);
    assert!(!brief.worker_text.contains("<!--") && !brief.worker_text.contains("d.js"));
}

#[test]
fn a_check_that_alters_a_database_or_removes_volumes_draws_a_warning() {
    let is_warned = |command: &str| {
        let brief = done_when(&format!("- `{command}`"));
        assert_eq!(brief.checks, [command]);
        messages(&brief, Severity::Warning).contains("alters a database")
    };
    for command in [
        "docker compose -f ci.yml down -v && npm test",
        "docker volume prune",
        "npx prisma db push",
        "pnpm --filter api db:reset",
        "bundle exec rails db:drop",
        "python manage.py migrate",
        "uv run alembic upgrade head",
        "psql -c 'DROP TABLE orders' shop",
        "redis-cli FLUSHALL",
    ] {
        assert!(is_warned(command), "{command}");
    }
    for command in
        ["docker compose down", "npx prisma validate", "psql -c 'SELECT 1'", "npm test -- migrate"]
    {
        assert!(!is_warned(command), "{command}");
    }
}

#[test]
fn a_step_is_a_check_if_it_tests_and_is_last_expected_to_pass() {
    const PASSES: &[&str] = &["make test"];
    table(
        &[
            ("", PASSES),
            ("Expected: FAIL\n\nRun: `make test`\nExpected: PASS", PASSES),
            ("Expected: PASS\n\nRun: `make test`\nExpected: FAIL", &[]),
            ("Expected: FAIL with \"0 passed\"\n\nRun: `make lint`", &["make lint"]),
            ("Expected: 6 passed, 0 failed", PASSES),
            ("Expected: 5 passed, 1 failed", &[]),
            ("Expected: no type errors", PASSES),
            ("Expected: compile error, `x` is missing", &[]),
            ("Expected: ModuleNotFoundError", &[]),
            ("Expected: PASS (it failed before)", PASSES),
            ("Expected: the previously failing test now passes", PASSES),
            ("Expected: it does not pass yet", &[]),
            ("Expected: 이전에 실패한 테스트가 모두 통과", PASSES),
            ("예상: 기존 것은 통과, 새 테스트는 실패", &[]),
            ("Expected: 통과하지 않는다", &[]),
            ("Expected: 2개 통과, 0개 실패", PASSES),
            ("Expected:\n```\nFAIL a\n```", &[]),
        ],
        |lines| step(&format!("Run: `make test`\n{lines}")).checks,
    );
    table(
        &[
            ("**Run:** `make test` → Expected: FAIL", &[]),
            ("- Run: `make test` and `tsc`\n- Expected: PASS", &["make test", "tsc"]),
            ("실행: make test\n예상: 통과", PASSES),
            (
                "Run:\n```bash\ncd web\nmake test\n```\nExpected:\n```\nok\n```",
                &["cd web\nmake test"],
            ),
            (
                "```bash\nmake test\ngit add a \\\n  b\ngit commit -m x\n```\nExpected: green",
                PASSES,
            ),
            ("- [ ] **Step 2: Verify it fails**\n\nRun: `make test`", &[]),
            ("```python\nx = \"\"\"\n```\n\"\"\"\n```\n\nRun: `make test`\n```\nok\n```", PASSES),
            ("```ts\nopen\n- [ ] **Step 2**\nRun:\n```\nmake test\n```", PASSES),
            ("Run: `cd /srv/kim/shop && make test`", PASSES),
            ("Run:\n```bash\ncd \"/Users/kim/my shop\"\nmake test\n```", PASSES),
            ("**Verification:**\nRun: `make test`\nExpected: FAIL", &[]),
            ("Run: `uv run pytest -q | tail -3`", &["uv run pytest -q | tail -3"]),
            ("Run: `./gradlew :app:test`", &["./gradlew :app:test"]),
        ],
        |lines| step(lines).checks,
    );
}

#[test]
fn any_other_command_in_a_step_is_suggested_unless_it_is_a_chore() {
    let read = |lines: &str| {
        let task = step(lines);
        assert!(task.checks.is_empty(), "{lines}");
        suggested(&task)
    };
    table(
        &[
            ("Run: `node import.js`\nExpected: PASS", &["node import.js"]),
            (
                "Run: `docker compose down -v && make test`",
                &["docker compose down -v && make test"],
            ),
            ("Run: `make test`\nExpected: FAIL", &["make test"]),
            ("Run: `grep -r old src`\nExpected: no matches", &["grep -r old src"]),
            (
                "**Step 1: Verify that it is not there yet**\n```bash\ntest ! -d docs\n```",
                &["test ! -d docs"],
            ),
            ("- [ ] **Step 1:** 운영 DB를 대상으로 `npm run import`를 실행.", &["npm run import"]),
            ("**Step 1: Get a baseline**\nRun: `make test`", &["make test"]),
            ("**Step 5: Commit**\n```bash\ngit add .\ngit commit -m 'Run make'\n```", &[]),
            ("Run: `npm install zod`\nExpected: added 1 package", &[]),
            ("Run: `npm run dev`\nRun: `npm run deploy:web`", &[]),
            ("```bash\n#!/bin/sh\nmake test\n```", &[]),
        ],
        read,
    );
}

#[test]
fn a_cd_below_the_authors_checkout_keeps_its_folder() {
    table(
        &[
            (
                "cd /home/kim/shop/tests/api && node --test a.js",
                &["cd tests/api && node --test a.js"],
            ),
            ("cd /home/kim/shop/web && npm test", &["cd web && npm test"]),
            ("cd /home/kim/shop && pytest", &["pytest"]),
        ],
        |run| {
            one(&format!(
                "## Task 1: T\n**Files:** `tests/api/a.js`, `web/a.ts`, `shop/a.py`\nRun: `{run}`"
            ))
            .checks
        },
    );
}

#[test]
fn a_labelled_verification_ends_at_the_next_label_and_leaving_the_tree_draws_a_warning() {
    let task = step(
        "**Verification:**\n- `cd ../api && make`\n\n**Patterns to follow:**\n- `scripts/wipe.sh`",
    );
    assert_eq!(task.checks, ["cd ../api && make"]);
    assert!(messages(&task, Severity::Warning).contains("leaves the worktree"));
}

#[test]
fn a_task_with_no_files_and_no_check_is_still_a_task() {
    let task = one("### Task 5: Announce it\n**Files:** none\n\n- [ ] **Step 1: Tell the team**\n");
    assert_eq!(task.errors().count(), 0);
}
