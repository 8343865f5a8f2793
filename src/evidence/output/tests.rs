use super::*;

#[test]
fn each_runner_is_read() {
    let samples = [
        (
            "test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured\n\ntest result: FAILED. 1 passed; 2 failed; 0 ignored; 0 measured\n",
            (4, 2, 1),
        ),
        (
            "test result: FAILED. 0 passed; 1 failed; 0 ignored;\n     Summary [   0.004s] 3 tests run: 2 passed, 1 failed, 4 skipped\n",
            (2, 1, 4),
        ),
        ("==== 1 failed, 5 passed, 2 skipped, 1 xfailed, 3 warnings in 0.12s ====\n", (5, 1, 3)),
        ("7 passed in 61.02s (0:01:01)\n", (7, 0, 0)),
        ("no tests ran in 0.01s\n", (0, 0, 0)),
        (
            "Ran 6 tests in 0.001s\n\nFAILED (failures=1, errors=1, skipped=1, expected failures=1)\n",
            (2, 2, 2),
        ),
        ("Ran 0 tests in 0.000s\n\nOK\n", (0, 0, 0)),
        ("2 passed and 1 failed.\n***Test Failed*** 1 failures.\n", (2, 1, 0)),
        (
            "ok 1 - a\nnot ok 2 - b\n1..2\n# tests 2\n# suites 0\n# pass 1\n# fail 1\n# cancelled 0\n# skipped 0\n# todo 0\n",
            (1, 1, 0),
        ),
        (
            "ℹ tests 3\nℹ suites 0\nℹ pass 2\nℹ fail 0\nℹ cancelled 0\nℹ skipped 1\nℹ duration_ms 4.5\n",
            (2, 0, 1),
        ),
        (
            "Test Suites: 1 failed, 1 total\nTests:       1 failed, 2 skipped, 4 passed, 7 total\n",
            (4, 1, 2),
        ),
        ("No tests found, exiting with code 0\n", (0, 0, 0)),
        (
            " Test Files  1 failed (1)\n      Tests  1 failed | 8 passed | 1 skipped (10)\n",
            (8, 1, 1),
        ),
        ("  12 passing (9ms)\n  1 pending\n  2 failing\n", (12, 2, 1)),
        (" 3 pass\n 1 skip\n 0 fail\nRan 4 tests across 1 file.\n", (3, 0, 1)),
        ("FAILED | 2 passed | 1 failed | 1 ignored (9ms)\n", (2, 1, 1)),
        (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/x (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\tshop\t0.1s\n",
            (1, 1, 0),
        ),
        (
            "ok  \tshop/a\t0.002s\nok  \tshop/b\t(cached)\tcoverage: 80.0% of statements\nFAIL\tshop/c [build failed]\n",
            (2, 1, 0),
        ),
        ("?   \tshop\t[no test files]\nok  \tshop/a\t0.002s [no tests to run]\n", (0, 0, 0)),
        ("5 examples, 1 failure, 1 pending\n", (3, 1, 1)),
        ("4 runs, 9 assertions, 1 failures, 0 errors, 1 skips\n", (2, 1, 1)),
        (
            "Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s\n[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0\n",
            (2, 0, 0),
        ),
        ("Failed!  - Failed:     1, Passed:     3, Skipped:     0, Total:     4\n", (3, 1, 0)),
        ("PHPUnit 10\nTests: 3, Assertions: 3, Failures: 1.\n", (2, 1, 0)),
        ("100% tests passed out of 180\n", (180, 0, 0)),
        ("67% tests passed, 1 tests failed out of 3\n", (2, 1, 0)),
        ("[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test, listed below:\n", (2, 1, 0)),
        (
            "<?xml version=\"1.0\"?><testsuites><testsuite><testcase/><testcase><failure/></testcase></testsuite></testsuites>",
            (1, 1, 0),
        ),
        ("1..3\nok 1 adds\nnot ok 2 divides\nok 3 rounds # skip later\n", (1, 1, 1)),
        ("<testsuite tests=\"3\" failures=\"1\"/>", (2, 1, 0)),
        ("Result: 3 passed, 1 failed\n", (3, 1, 0)),
        ("passed=4 failed=0\n", (4, 0, 0)),
    ];
    for (output, expected) in samples {
        let found = counts(output).map(|counts| (counts.passed, counts.failed, counts.skipped));
        assert_eq!(found, Some(expected), "{output}");
    }
}

#[test]
fn prose_about_failure_is_no_summary() {
    let output = "upload: 3 failed attempts, then 1 passed\nFAILED is printed in red\nok\n";
    assert_eq!(counts(output), None);
}

#[test]
fn only_the_last_summary_is_the_runners_own() {
    assert!(!ends_in_failure("1 failed in 0.01s\n=== 4 passed in 0.30s ===\n"));
    assert!(ends_in_failure("4 passed in 0.01s\n=== 1 failed in 0.30s ===\n"));
}

#[test]
fn an_excerpt_keeps_the_failure_and_the_end_of_a_long_log() {
    let chatter = |from: u32| (from..from + 900).map(|n| format!("step {n}\n")).collect::<String>();
    let failure = format!("FAIL: test_total\nAssertionError: 2254 != 6497\n{}\n", "x".repeat(9000));
    let text = excerpt(&format!("{}{failure}{}Ran 2 tests\n", chatter(0), chatter(900)), true);
    assert!(text.contains("2254 != 6497") && text.ends_with("Ran 2 tests"), "{text}");
    assert!(text.len() < 1000, "{text}");
}

#[test]
fn a_few_lines_hold_the_failure_and_not_the_passing_tests_that_speak_of_errors() {
    let passing = |at| format!("# throws an error, as expected\nok {at} should fail\n");
    let passing: String = (1..=257).map(passing).collect();
    let failure =
        "not ok 258 parses\n  ---\n    operator: equal\n    expected: 1\n    actual:   2\n";
    let text = excerpt(&format!("{passing}{failure}{passing}# fail  1\n"), true);
    assert_eq!(text.matches("# throws").count(), 1, "{text}");
    assert_eq!(gist(&text, 1), ["not ok 258 parses"]);
    assert_eq!(
        gist(&text, 4),
        ["not ok 258 parses", "    expected: 1", "    actual:   2", "# fail  1"]
    );
    assert_eq!(gist("built\nno such host", 1), ["no such host"]);
}
