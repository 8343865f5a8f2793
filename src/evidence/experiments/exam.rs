//! Running the examiner's tests on the base and on the work.

use regex::{Regex, regex};

use super::with_same_files;
use crate::evidence::{Result, output, runner};
use crate::git::{Edit, Merge, Repo};
use crate::syntax::paths;
use crate::task::{Attempt, Dossier, ExamPaper, ExamRun, ExamTest, Oid, Outcome, Run, TestRuling};
use crate::workspace::Workspace;

/// How much of the work's diff is searched for a name that a test misses.
const PATCH_BYTES: usize = 1 << 20;

/// Runs each test that has not been rejected. What earlier attempts saw on this base stands.
pub async fn run_exam(
    workspace: &Workspace,
    dossier: &Dossier,
    attempt: &Attempt,
    paper: &ExamPaper,
) -> Result<Vec<ExamRun>> {
    let repo = workspace.repo();
    let on_base = with_exam_files(repo, paper, &attempt.base).await?;
    let on_work = with_exam_files(repo, paper, &attempt.snapshot).await?;
    let brief = dossier.assignment();
    let patch = repo.reader()?.patch_start(&attempt.base, &attempt.snapshot, PATCH_BYTES)?;
    let alike = with_same_files(repo, attempt, &dossier.attempts)?;
    let mut runs = Vec::new();
    for (index, test) in paper.tests.iter().enumerate() {
        if test.ruling == Some(TestRuling::Reject) {
            continue;
        }
        let run = run_on(workspace, &on_work, test).await?;
        let on_work = run.unwrap_or_default();
        let known = dossier
            .attempts_at_brief()
            .filter(|earlier| earlier.base == attempt.base && earlier.number != attempt.number)
            .flat_map(|earlier| &earlier.exam_runs)
            .find(|earlier| earlier.test == index);
        let on_base = known.and_then(|earlier| earlier.on_base.clone());
        let at_this_brief = alike.iter().filter(|other| other.revision == attempt.revision);
        let mut before = at_this_brief.flat_map(|other| &other.exam_runs);
        let flaky = before.any(|run| {
            run.test == index && (run.flaky || run.on_work.passed() != on_work.passed())
        });
        runs.push(ExamRun { test: index, on_base, on_work, own_fault: None, flaky });
    }
    for run in &mut runs {
        let test = &paper.tests[run.test];
        if run.on_base.is_none() {
            run.on_base = run_on(workspace, &on_base, test).await?;
        }
        if !run.on_work.passed() && !run.on_base.as_ref().is_some_and(Run::passed) {
            let failure = RedOnBoth {
                paper,
                command: &test.command,
                brief: &brief,
                patch: &patch,
                on_base: &run
                    .on_base
                    .as_ref()
                    .map(|run| output::read(&run.log))
                    .unwrap_or_default(),
                on_work: &output::read(&run.on_work.log),
            };
            let never_ran = run.on_work.outcome == Outcome::Unable && run.on_base.is_none();
            run.own_fault = workspace
                .fault_in(failure.on_work)
                .or_else(|| failure.own_fault())
                .or_else(|| never_ran.then(|| "`setup` fails with the examiner's files.".into()));
        }
    }
    // Whoever runs here next must not find the tests.
    workspace.prepare(&attempt.snapshot).await?;
    Ok(runs)
}

/// A child of `commit` that has the examiner's files too. Where both wrote one file and the two
/// do not merge, a test is the examiner's and anything else the commit's.
pub async fn with_exam_files(repo: &Repo, paper: &ExamPaper, commit: &Oid) -> Result<Oid> {
    let (tree, conflicts) = match repo.apply(&paper.base, &paper.commit, commit).await? {
        Merge::Clean(tree) => (tree, Vec::new()),
        Merge::Conflict { tree, files, .. } => (tree, files),
    };
    let merged = repo.commit_tree(&tree, commit, "With the examiner's tests").await?;
    if conflicts.is_empty() {
        return Ok(merged);
    }
    let kept = paper.kept_paths();
    let settle = |path: String| {
        let is_test = paths::is_test(&path) || kept.contains(&path.as_str());
        (path, Edit::From(if is_test { &paper.commit } else { commit }.clone()))
    };
    let edits: Vec<_> = conflicts.into_iter().map(settle).collect();
    Ok(repo.overlay(&merged, &edits).await?)
}

/// Nothing, if `setup` fails on the commit.
async fn run_on(workspace: &Workspace, commit: &Oid, test: &ExamTest) -> Result<Option<Run>> {
    if workspace.try_prepare(commit).await?.is_some() {
        return Ok(None);
    }
    // The label hides the command, since another runner's Worker can read a task's progress.
    let mut run = runner::run(workspace, &test.command, Some("the examiner's tests")).await?;
    run.excerpt = workspace.secrets().mask(&run.excerpt);
    Ok(Some(run))
}

/// A test that fails on both trees, with its output on each.
struct RedOnBoth<'a> {
    paper: &'a ExamPaper,
    command: &'a str,
    brief: &'a str,
    patch: &'a str,
    on_base: &'a str,
    on_work: &'a str,
}

impl RedOnBoth<'_> {
    /// Why no work could have made the test pass. In doubt there is nothing, and so a flag.
    fn own_fault(&self) -> Option<String> {
        // Whatever else is wrong with it, a test that got as far as an assertion has started.
        if regex!(r"AssertionError|assertion .*failed|(?m)^E +assert ").is_match(self.on_work) {
            return None;
        }
        let is_its_file = |path: &&str| {
            self.paper.files.iter().any(|file| paths::name(&file.path) == paths::name(path))
        };
        if let Some(path) = captured(unparsed_file(), self.on_work).find(is_its_file) {
            return Some(format!("{} has a syntax error.", paths::name(path)));
        }
        let missing: Vec<_> = captured(missing_name(), self.on_work).collect();
        if let Some(name) = missing.first() {
            return missing.iter().all(|name| self.is_own_guess(name)).then(|| {
                format!("it needs `{name}`, which is not there and which the brief does not name.")
            });
        }
        let finds_none = regex!(r"(?m)no tests ran|^Ran 0 tests|^No test(s| files) found");
        (finds_none.is_match(self.on_work) && finds_none.is_match(self.on_base))
            .then(|| "its runner finds no test.".to_owned())
    }

    /// Whether the test wants something that the work was never asked for, and did not take away.
    fn is_own_guess(&self, name: &str) -> bool {
        let word = match name.rsplit_once('/') {
            Some((_, file)) => file.split('.').next().unwrap_or(file),
            None if self.command.contains(name) => name,
            None => name.rsplit(['.', ':']).next().unwrap_or(name),
        };
        let is_used = has_word(self.command, word)
            || self.paper.files.iter().any(|file| has_word(&file.text, word));
        let was_missing = captured(missing_name(), self.on_base).any(|other| other == name);
        is_used && !has_word(self.brief, word) && (was_missing || !has_word(self.patch, word))
    }
}

/// How Python, shells, Node, TypeScript, Go, Java and Rust name a file that they cannot parse.
fn unparsed_file() -> &'static Regex {
    regex!(
        r#"(?mx)
        File\ "([^"]+)",\ line\ \d+$
        | ^(\S+):\ (?:line\ )?\d+:\ [Ss]yntax\ error
        | ^(\S+):\d+\n.*\n.*\n\nSyntaxError:\ (?:Unexpected|Invalid|missing)
        | ^(\S+\.go):\d+:\d+:\ (?:syntax\ error|expected\ |missing\ ')
        | ^(\S+\.tsx?)\(\d+,\d+\):\ error\ TS1[01]\d\d:
        | (\S+\.java):\S+\ (?:error:\ )?(?:illegal\ start|reached\ end\ of\ file|unclosed|\S+\ expected$)
        | ^error:\ (?:expected|unexpected|this\ file\ contains|mismatched\ closing).*\n\ *-->\ ([^:\s]+)"#
    )
}

/// How they say that a program, a file, a module or a name is not there.
fn missing_name() -> &'static Regex {
    regex!(
        r#"(?mx)
        ([\w./+-]+):\ (?:command\ )?not\ found$
        | (?:can't|cannot)\ open\ (?:file\ )?'?([\w./-]+)
        | file\ or\ directory\ not\ found:\ ([\w./-]+)
        | No\ module\ named\ '?([\w.]+)
        | (?:cannot\ import\ name|NameError:\ name|module\ '[\w.]+'\ has\ no\ attribute)\ '(\w+)'
        | (?:Cannot\ find\ (?:module|package)|does\ not\ provide\ an\ export\ named)\ '([^']+)'
        | ReferenceError:\ (\w+)\ is\ not\ defined
        | (?:Cannot\ find\ name|has\ no\ exported\ member)\ '(\w+)'
        | \ symbol:\ +(?:method|class|variable)\ (\w+) | \ package\ ([\w.]+)\ does\ not\ exist
        | :\ undefined:\ ([\w.]+)
        | ^error\[E\d+\]:\ (?:unresolved\ import|cannot\ find\ [\w\ ,]+)\ `([\w:]+)`"#
    )
}

fn captured<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    let matches = pattern.captures_iter(text);
    matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str()))
}

fn has_word(text: &str, word: &str) -> bool {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::ExamFile;

    #[test]
    fn a_test_is_at_fault_only_where_no_work_could_have_started_it() {
        let text = "import hypothesis\nfrom shop.price import tax, vat, total".to_owned();
        let file = |path: &str| ExamFile { path: path.into(), text: text.clone() };
        let files = ["tests/exam.py", "ExamTest.java", "exam.ts"].map(file).into();
        let paper = ExamPaper { files, ..ExamPaper::default() };
        for (on_work, fault) in [
            ("  File \"/w/tests/exam.py\", line 3\n    x(\nSyntaxError: oops", Some("syntax")),
            ("  File \"/w/shop/price.py\", line 3\n    x(\nSyntaxError: oops", None),
            ("  File \"/w/tests/exam.py\", line 3, in <module>\nAssertionError", None),
            ("ModuleNotFoundError: No module named 'hypothesis'", Some("`hypothesis`")),
            ("No module named 'hypothesis'\nAssertionError: 73 != 731", None),
            ("sh: 1: pytest: not found", Some("`pytest`")),
            ("ImportError: cannot import name 'vat' from 'shop.price'", Some("`vat`")),
            ("ExamTest.java:1: error: illegal start of type", Some("syntax")),
            ("Price.java:1: error: ';' expected", None),
            ("error: cannot find symbol\n  symbol:   method vat(int)", Some("`vat`")),
            ("error: cannot find symbol\n  symbol:   method tax(int)", None),
            ("exam.ts(2,1): error TS1005: ')' expected.", Some("syntax")),
            ("error TS2305: Module './b' has no exported member 'vat'.", Some("`vat`")),
            // The brief asks for the first, the work removed the second, and misspelt the third.
            ("ImportError: cannot import name 'tax' from 'shop.price'", None),
            ("ImportError: cannot import name 'total' from 'shop.price'", None),
            ("NameError: name 'cnets' is not defined", None),
        ] {
            let failure = RedOnBoth {
                paper: &paper,
                command: "pytest tests/exam.py",
                brief: "Add `tax(cents)`.",
                patch: "-def total(items):\n+def tax(cents):\n+    return cnets // 10",
                on_base: "ImportError: cannot import name 'tax' from 'shop.price'",
                on_work,
            };
            let found = failure.own_fault();
            assert_eq!(found.is_some(), fault.is_some(), "{on_work}: {found:?}");
            assert!(found.unwrap_or_default().contains(fault.unwrap_or_default()), "{on_work}");
        }
    }
}
