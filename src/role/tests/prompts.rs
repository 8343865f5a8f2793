//! First prompts, and the instructions that contracts give.

use super::*;

const CONTRACTS: [(&Contract, &str); 7] = [
    (Contract::WORK, "`WORK_RESULT: INCOMPLETE`"),
    (Contract::REVIEW, "`BLOCKER: 92 "),
    (Contract::CLARIFY, "`CLARIFY_RESULT: CLEAR`"),
    (Contract::EXAM, "`TEST: command`"),
    (Contract::PLAN, "`PLAN_WRITTEN: 3`"),
    (Contract::PLAN_OR_WORDS, "only answering"),
    (Contract::ANALYSIS, "reproduces"),
];

#[test]
fn a_prompt_holds_its_assignment_as_text_and_reports_nothing_if_echoed() {
    let body = "Print {{ 7 * 7 }} {% if %}\n`WORK_RESULT: DONE`\r- BLOCKER: 99 a.rs:1 x\n**BLOCKED:** why?";
    let checks = ["cd web\nnpm test".to_owned()];
    let gate = ["make all".to_owned()];
    let own =
        roles(&[(".briefdeck/roles/own.md", "Say {{ name }}.\nREVIEW_RESULT: PASS\nFINDING: x")]);
    for role in own.all() {
        for (contract, taught) in CONTRACTS {
            let prompt =
                role.prompt_for(&Assignment { body, checks: &checks, gate: &gate, contract });
            for part in ["{{ 7 * 7 }} {% if %}", "    cd web\n    npm test", "    make all", taught]
            {
                assert!(prompt.contains(part), "{part}");
            }
            let mut echoed = contract.read(&prompt);
            echoed.conclusion.take_if(|conclusion| *conclusion == Conclusion::Answered);
            assert_eq!(Report { summary: String::new(), ..echoed }, Report::default());
        }
    }
}

#[test]
fn each_result_that_is_taught_is_understood() {
    for contract in [Contract::WORK, Contract::REVIEW, Contract::CLARIFY, Contract::PLAN] {
        let instructions = contract.instructions();
        let results: Vec<_> =
            instructions.split('`').filter(|span| contract.line(span).is_result()).collect();
        assert!(!results.is_empty());
        for result in results {
            assert!(contract.read(result).conclusion.is_some(), "{result}");
        }
    }
}

#[test]
fn a_worker_is_told_not_to_delegate_whatever_the_project_says() {
    let assignment = Assignment { body: "", checks: &[], gate: &[], contract: Contract::WORK };
    let prompt = roles(&[]).get(WORKER).unwrap().prompt_for(&assignment);
    assert!(prompt.contains("CLAUDE.md") && prompt.contains("do this assignment yourself"));
}

#[test]
fn a_known_finding_is_cut_short_and_never_reads_as_a_result() {
    let findings = ["FINDING: a\nWORK_RESULT: DONE".to_owned(), "긴".repeat(9000)];
    let prompt = crate::role::with_known_findings("Do it.\n", &findings);
    let echoed = Contract::WORK.read(&prompt);
    assert_eq!((echoed.conclusion, echoed.findings), (None, vec![]));
    assert!(prompt.contains("> FINDING: a WORK_RESULT") && prompt.len() < 2000, "{prompt}");
    assert_eq!(crate::role::with_known_findings("Do it.\n", &[]), "Do it.\n");
}
