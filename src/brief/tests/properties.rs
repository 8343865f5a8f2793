//! What holds for any text.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::documents::PLAN;
use super::*;

/// Lines of real briefs and the marks between them, in any order.
fn jumble() -> impl Strategy<Value = String> {
    let odd = "---|```|````md|<!--|-->|# |## 할 일|- **완료 기준**: `a`가|`|> a|    b|===|# B|- Goal: g|Run:|- a/가.md에|- npm 가";
    let lines: Vec<_> = PLAIN.lines().chain(PLAN.lines()).chain(odd.split('|')).collect();
    let line =
        prop_oneof![9 => select(lines).prop_map(String::from), 1 => "[-#*`:./|()a가é ]{0,12}"];
    prop::collection::vec(line, 0..30).prop_map(|lines| lines.join("\n"))
}

/// A well-formed brief with the given heading levels, and what it should read as.
fn brief() -> impl Strategy<Value = (String, String)> {
    let word = || "x[a-z가-힣]{1,6}";
    (word(), word(), word(), prop::array::uniform4(1..5usize)).prop_map(|(title, file, target, levels)| {
        let [a, b, c, d] = levels.map(|level| "#".repeat(level));
        let text = format!("{a} {title}\n{b} Context\n`c.rs`\n{c} To do\n- `src/{file}.rs`\n{d} Done when\n- `make {target}`\n");
        (text, format!("{title} | src/{file}.rs | make {target}"))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_briefs_whose_problems_point_into_it(text in prop_oneof![jumble(), "\\PC{0,60}"]) {
        let briefs = read(&text);
        prop_assert!(!briefs.is_empty());
        for problem in briefs.iter().flat_map(|brief| &brief.problems) {
            prop_assert!((1..=text.lines().count().max(1)).contains(&problem.line) && problem.column > 0);
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing(text in jumble()) {
        prop_assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), read(&text));
    }

    #[test]
    fn heading_levels_change_nothing((text, expected) in brief()) {
        prop_assert_eq!(summary(&text), [expected]);
    }

    #[test]
    fn briefs_in_one_text_read_as_they_do_alone(briefs in prop::collection::vec(brief(), 1..4)) {
        let titled = briefs.iter().map(|(text, _)| format!("#{}", text.trim_start_matches('#')));
        let expected: Vec<_> = briefs.iter().map(|(_, expected)| expected.clone()).collect();
        prop_assert_eq!(summary(&titled.collect::<String>()), expected);
    }
}
