//! What is in scope.

use super::*;
use crate::brief::Scope;

fn to_do(line: &str) -> Brief {
    one(&format!("# Title\n## Context\nSee `lib/other.ts`.\n## To do\n{line}\n"))
}

fn scope(entries: &[&str]) -> Scope {
    Scope::new(&entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
}

#[test]
fn a_path_in_backticks_is_taken_as_written() {
    for path in [
        "a.txt",
        "Makefile",
        ".env",
        "shop/",
        "shop",
        "VERSION",
        "**",
        "*",
        "*.py",
        "**/*.ts",
        "src/{a,b}.ts",
        "data.xyz",
        "my docs/read me.md",
        "한글 폴더/파일.txt",
        "문서/",
        "test data/a.txt",
        "(app)/[id]/page.tsx",
        "app/$id.tsx",
        "app/@modal/page.tsx",
        "pkg/__init__.py",
        ".github/workflows/ci.yml",
        "vendor/lib",
        "it's.txt",
        "go.mod",
        "-dash.txt",
        "notes (old).txt",
        "scripts/check.sh",
        "2026/01.md",
        "a - b.txt",
        "data/year=2024/",
        "data/year=2024",
        "a=b.csv",
        "logs/09:14;a&b.txt",
    ] {
        assert_eq!(to_do(&format!("- Change `{path}`")).scope, [path]);
    }
}

#[test]
fn paths_are_told_from_code_and_prose() {
    table(
        &[
            (
                "- In `./src/a.ts:20-54`, call `res.json`, `console.log` and `total(a/b)`",
                &["src/a.ts"],
            ),
            (
                "- Add `GET /api/users` and `/health` to `routes.py`, as `application/json`",
                &["routes.py"],
            ),
            ("- Run `python3 gen.py`, then use `@scope/pkg` and `github.com/a/b`", &[]),
            ("- Fix `total`", &[]),
            (
                "- Write `data/year=2024/a.csv` and day=1/b.csv",
                &["data/year=2024/a.csv", "day=1/b.csv"],
            ),
            ("- Pass `--out=dist/` and `OUT=dist/a.js`", &[]),
            ("- Fix a.rs, see '/tmp/Screenshot 2027-01-02 at 09.14.png'", &["a.rs"]),
            ("- See /Users/kim/Screen\\ Shot\\ 1.png and ~/Desktop/Screen Shot 2.png", &[]),
            ("- See \"C:\\Users\\kim\\my notes.txt\", `../other/a.rs` and file:///tmp/a.png", &[]),
            ("- Tidy the `shop` folder and `tests/a.py::test_b`", &["shop", "tests/a.py"]),
            (
                "- Add a target to `Makefile` and a key to `.env.example`",
                &["Makefile", ".env.example"],
            ),
            (
                "- Edit src/a.ts, README.md and docs/. Use Node.js, e.g. v1.2, and/or CI/CD.",
                &["src/a.ts", "README.md", "docs/"],
            ),
            (
                "- shop/price.py에서 수량을 곱하고 (tests/test_a.py) 추가/삭제",
                &["shop/price.py", "tests/test_a.py"],
            ),
            ("- See [the queue](src/queue.ts) and https://example.com/a.html", &["src/queue.ts"]),
            (
                "- **src/a.ts**: rename; also src/**/*.css and pkg/__init__.py",
                &["src/a.ts", "src/**/*.css", "pkg/__init__.py"],
            ),
            ("- Move `a.rs, b.rs` to `src\\util\\c.rs`", &["a.rs", "b.rs", "src/util/c.rs"]),
            ("```ts\nimport a from './a.ts'\n```\n```\nsrc/b.ts\n```", &["src/b.ts"]),
        ],
        |line| to_do(line).scope,
    );
}

#[test]
fn what_a_to_do_forbids_is_out_of_scope() {
    for line in [
        "- Fix `a.rs`. Do not touch `b.rs` or `c/`.",
        "- Fix `a.rs` without changing `b.rs`; leave `c/` alone",
        "- `a.rs`를 고친다. `b.rs`와 `c/`는 수정하지 않는다.",
        "- Out of scope: `b.rs`, `c/`\n- Fix `a.rs`",
    ] {
        let brief = to_do(line);
        assert_eq!(brief.scope, ["a.rs"], "{line}");
        assert_eq!(brief.out_of_scope, ["b.rs", "c/"], "{line}");
    }
}

#[test]
fn a_list_of_files_gives_leave_only_to_what_is_edited() {
    table(
        &[
            (
                "- Create: `a.rs`\n- Read: `b.rs`\n- Verify: `c.rs`\n- Test: `d.rs`",
                &["a.rs", "d.rs"],
            ),
            ("- **Modify:** `a.rs:10-20, 44` (as in `b.rs`), `c.rs`", &["a.rs", "c.rs"]),
            ("- Modify: `a.rs` — import from `b.rs`", &["a.rs"]),
            ("- `a.rs`\n- Ruleset `protect-main`\n\n`TestHarness` builds it all", &["a.rs"]),
            ("- `a.rs`\n```\nsrc/\n└── b.rs\n```", &["a.rs"]),
            ("- Rename: `a.rs` → `b.rs`", &["a.rs", "b.rs"]),
            ("- `a.rs` (new)\n- `b.rs` (read only)\n- None", &["a.rs"]),
            ("- Modify: src/a.rs\n\nThe parser in `b.rs` stays.", &["src/a.rs"]),
            ("- Reference:\n  - `b.rs`\n- Modify:\n  - `a.rs`", &["a.rs"]),
            (
                "- Test: `pytest tests/a.py`\n- Create: `bin/run`\n- [ ] **Step 1: Read `z.rs`**",
                &["bin/run"],
            ),
        ],
        |list| one(&format!("### Task 1: Title\n**Files:**\n{list}\n")).scope,
    );
}

#[test]
fn a_list_of_files_that_names_more_than_paths_draws_a_warning() {
    let is_warned = |list: &str| {
        let task = one(&format!("### Task 1: Title\n**Files:**\n- Modify: {list}\n"));
        messages(&task, Severity::Warning).contains("3:1: this lists something")
    };
    assert_eq!(
        ["`a.rs` (top), the others", "`a.rs` and its callers", "every parser"].map(is_warned),
        [true; 3]
    );
    assert_eq!(
        ["`a.rs`, and `b.rs:run_*`", "`a.rs` — `b`, `c`", "none"].map(is_warned),
        [false; 3]
    );
}

#[test]
fn a_scope_matches_literally_by_folder_and_by_glob() {
    let named = scope(&[
        "shop",
        "docs/",
        "src/*.ts",
        "app/[id]/*.tsx",
        "a[1].txt",
        "queue.ts",
        "한글/가.md",
    ]);
    let decomposed = "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}/\u{1100}\u{1161}.md";
    for path in [
        "shop/a/b.py",
        "docs/a.md",
        "src/a.ts",
        "app/[id]/page.tsx",
        "a[1].txt",
        "lib/queue.ts",
        decomposed,
    ] {
        assert!(named.contains(path) && named.names(path), "{path}");
    }
    for path in ["shopping/a.py", "x/shop/a.py", "src/deep/a.ts", "app/i/page.tsx", "docs.md"] {
        assert!(!named.contains(path), "{path}");
    }
    assert!(scope(&[]).is_open() && scope(&[]).contains("a") && !scope(&[]).names("a"));
    assert!(!scope(&["README.md"]).contains("docs/README.md"));
    assert!(scope(&["**"]).contains("a/b") && scope(&["."]).contains("a/b"));
}

#[test]
fn a_scope_has_roots_only_when_it_cannot_reach_beyond_them() {
    let rooted = scope(&["README.md", "src/a.rs", "docs/", "web/**/*.ts", "notes/한글.md"]);
    assert_eq!(rooted.roots().unwrap(), ["README.md", "src/a.rs", "docs", "web", "notes"]);
    for entry in ["a.rs", "*.md", "{a,b}/c", ".", "../x/y"] {
        assert_eq!(scope(&["src/a.rs", entry]).roots(), None, "{entry}");
    }
    assert_eq!(scope(&[]).roots(), None);
}

#[test]
fn scopes_overlap_only_where_both_could_write() {
    for (a, b, shared) in [
        ("a.txt", "a.txt", Some("a.txt")),
        ("src/", "src/a.ts", Some("src/a.ts")),
        ("src/*.ts", "src/a.ts", Some("src/a.ts")),
        ("src/**/*.ts", "src/ui/", Some("src/ui")),
        ("src/a*", "src/*.ts", Some("src/a*")),
        ("src/*.ts", "src/*.css", None),
        ("src/*.ts", "src/ui/*.ts", None),
        ("src/*.ts", "test/*.ts", None),
        ("src/a", "src/ab", None),
        ("a.txt", "b.txt", None),
    ] {
        assert_eq!(scope(&[a]).overlap(&scope(&[b])).as_deref(), shared, "{a} {b}");
        assert_eq!(scope(&[b]).overlap(&scope(&[a])).is_some(), shared.is_some(), "{b} {a}");
    }
    assert_eq!(scope(&[]).overlap(&scope(&["a.txt"])), None);
}

#[test]
fn paths_that_steps_only_mention_are_the_scope_with_a_warning_and_never_beside_files() {
    let steps = "# T\n## Tasks\n- Set up `.env.local`\n## Done when\n- `make`\n";
    assert_eq!(one(steps).scope, [".env.local"]);
    assert!(messages(&one(steps), Severity::Warning).contains("3:1: the scope is a guess"));
    let listed =
        one(&steps.replace("## Tasks", "**Files:**\n- `a.rs`\n\n- [ ] Try it on `b.md`\n## Tasks"));
    assert_eq!(listed.scope, ["a.rs"]);
}

#[test]
fn a_path_that_the_scope_leaves_out_draws_a_warning_unless_it_is_reading_matter() {
    let warnings = |heading: &str| {
        let plan = format!(
            "# T\n## {heading}\nEdit `src/a.rs`\n## Files\n`a_test.rs`\n## Done when\n`make`"
        );
        messages(&one(&plan), Severity::Warning)
    };
    for heading in ["Phase 1", "Steps", "Dev Notes"] {
        assert!(warnings(heading).starts_with("3:7: `src/a.rs` is not in the scope"), "{heading}");
    }
    assert_eq!(warnings("Background"), "");
}
