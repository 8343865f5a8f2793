//! What a path is, by convention alone.

use super::pattern::Pattern;

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder of a path with its slash, or nothing at the top.
pub fn folder(path: &str) -> &str {
    &path[..path.len() - name(path).len()]
}

/// Whether a file is a test, an expected output, or something that tests use.
pub fn is_test(path: &str) -> bool {
    static IN_FOLDER: Pattern = Pattern::new(
        r"(?x) (?:^|/)(?:[tT]ests?|__tests__|__mocks__|__fixtures__|test[_-]?data|e2e|(?:unit|integration)[_-]tests?)/
        | (?:^|/)specs?/.*\.(?:rb|lua|[cm]?[jt]sx?|sh|py)$ | ^t/.*\.(?:t|sh)$ | ^fixtures/",
    );
    (IN_FOLDER.is_in(path) || is_named_as_test(path) || is_expected_output(path))
        && !name(path).starts_with("requirements")
}

/// Whether a file's own name says that it holds tests.
pub fn is_named_as_test(path: &str) -> bool {
    static NAME: Pattern = Pattern::new(
        r"(?x) ^(?:tests?(?:[_-].*)? | .*[._-]tests? | .*\.spec | .*\.test-d | \w*[a-z]Tests?)
            \.(?:py|[cm]?[jt]sx?|rs|go|rb|sh|bash|c|cc|cpp|java|kt|cs|php|swift|exs|lua|dart|pl)$
        | _spec\.(?:rb|lua|sh)$ | \.bats$",
    );
    NAME.is_in(name(path))
}

pub fn is_expected_output(path: &str) -> bool {
    static EXPECTED: Pattern = Pattern::new(
        r"(?x) (?:^|/)(?:__snapshots__|goldens?|expected)/ | \.(?:snap|snapshot|ambr|golden|expected|approved\.\w+)$
        | (?:^|[/._-])(?:expected|golden)(?:[._-][\w.-]*)?\.(?:txt|out|json|csv|tsv|ya?ml|html|xml|md|log)$
        | (?:^|/)expected(?:[_-]\w+)?$ | (?:^|/)(?:tests?|testdata)/.*\.(?:out|stdout|stderr|want|exp)$",
    );
    EXPECTED.is_in(path)
}

/// Whether a new file here would be imported in place of a Python test framework.
pub fn shadows_runner(path: &str) -> bool {
    static SHADOW: Pattern = Pattern::new(
        r"^(?:src/|tests?/)?(?:unittest|_?pytest|doctest|nose2?)(?:\.py$|/)|(?:^|/)conftest\.py$",
    );
    SHADOW.is_in(path)
}

/// Whether a file steers Briefdeck or a coding agent.
pub fn is_agent_settings(path: &str) -> bool {
    static SETTINGS: Pattern = Pattern::new(
        r"(?x) ^(?:\.briefdeck/ | \.worktreeinclude$)
        | (?:^|/)(?:\.(?:claude|codex|gemini|opencode|cursor|agents)/ | (?:\.mcp\.json|opencode\.jsonc?|\.cursorrules)$
            | (?:CLAUDE|AGENTS|GEMINI)(?:\.local|\.override)?\.md$)",
    );
    SETTINGS.is_in(path)
}

/// Whether the name of a script or a target says that it judges the code.
pub fn sounds_like_check(name: &str) -> bool {
    static WORD: Pattern = Pattern::new(
        r"(?i)(?:^|[^a-z]|pre|post|run|self|unit|type)(?:tests?|specs?|checks?|verify|lint|ci|smoke|e2e|cov|coverage|acceptance)(?:$|[^a-z])",
    );
    WORD.is_in(name)
}

/// Whether `path` is `folder` or lies in it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `path` as seen from `folder`, from the top of the tree. `None` if it leaves the tree.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    (!path.starts_with(['/', '~'])).then(|| parts.join("/"))
}

/// Whether a file such as `.env.local` holds a machine's own variables, and is no sample of one.
pub fn is_env_file(path: &str) -> bool {
    let words: Vec<_> = name(path).split('.').collect();
    let is_sample = words
        .iter()
        .any(|word| matches!(*word, "example" | "sample" | "template" | "dist" | "defaults"));
    (matches!(words[..], ["", "env", ..] | [_, .., "env"] | ["", "envrc"])) && !is_sample
}
