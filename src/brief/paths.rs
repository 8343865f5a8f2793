//! Telling paths from the other things that a line can hold.

use std::ops::Range;

use itertools::{Either, Itertools};
use regex::regex;
use unicode_normalization::UnicodeNormalization;

use super::blocks::pieces;
use super::words::{after_any, has, in_word, is_hangul, letters};
use super::{commands, labels};

/// What makes `name.ext` a file, where `self.total` and `console.log` are not.
const EXTENSIONS: &str = "adoc astro avif axaml bash bat bats bazel bin bzl c cc cfg cjs clj cljs cmake conf cpp cs \
    csproj css csv cts cxx dart db diff dockerfile ejs elm erb erl ex example exs fish fs gemspec gif golden gql \
    gradle graphql groovy h hbs hcl hh hpp hs htm html ico in ini ipynb j2 java jinja jl jpeg jpg js json json5 \
    jsonc jsonl jsx kt kts less lock lua m md mdc mdx mjs mk ml mm mod mts nim nix patch pbxproj pdf php pl plist \
    pm png po prisma properties proto ps1 py pyi pyx r rake rb rs rst sass sbt scala scss sh sln snap sol sql sum \
    svelte svg swift tex tf tmpl toml tpl ts tsv tsx txt vim vue wasm webp xaml xlsx xml yaml yml zig zsh go";

const FILES: &str = "Makefile GNUmakefile makefile Dockerfile Containerfile Justfile justfile Gemfile Rakefile \
    Procfile Jenkinsfile Vagrantfile Brewfile Podfile Pipfile Caddyfile CODEOWNERS LICENSE NOTICE README CHANGELOG";

const FOLDERS: &str = "src lib apps tests spec docs bin cmd pkg packages crates scripts \
    assets examples components migrations fixtures vendor";

/// What looks like a file's name and is none.
const NO_FILES: &str = "Node.js Next.js Nuxt.js Vue.js React.js Express.js Nest.js Three.js Chart.js D3.js \
    node.js e.g i.e a.m p.m";

/// A line that forbids a path holds one of these.
const FORBIDDING: &str =
    "no n't n’t never without except leave keep stay remain 하지 금지 건드리지 손대지 바꾸지";

/// The paths in a line of prose: those that it lets a Worker change, and those that it forbids.
pub(super) fn in_prose(text: &str) -> (Vec<String>, Vec<String>) {
    // "Change `x`" and no more says nothing unless `x` is a file.
    let alone = matches!(&pieces(text)[..], [before, _, after]
        if has("change edit modify create delete", &letters(before.source)) && after.source.len() <= 1);
    let lower = text.to_lowercase();
    let may_forbid = FORBIDDING.split(' ').any(|cue| lower.contains(cue));
    mentions(text, alone).into_iter().partition_map(|Mention { path, place }| {
        let is_denied =
            may_forbid && is_forbidden(near_end(&text[..place.start]), &text[place.end..]);
        if is_denied { Either::Right(path) } else { Either::Left(path) }
    })
}

/// Whether the words before or after a path say that it must stay as it is.
fn is_forbidden(before: &str, after: &str) -> bool {
    let forbids = regex!(
        r"(?i)\b((do not|don[’']t|never|must not|not to) (touch|change|edit|modify|alter)|without (touching|changing|editing|modifying)|no changes? (to|in)|but not|except)( anything| files?)?( in| under)?( the)?[\s*:]*((`[^`]+`|\S+[./]\w*),? ((and|n?or) )?)*$"
    );
    let stays = regex!(
        r"^(\s*(,|와|과|및|and|or)\s*`[^`]+`)*\s*((은|는|을|를|도)?\s*(파일|폴더)?(은|는)?\s*(절대\s*)?((수정|변경)\s*(하지|금지)|건드리지|손대지|바꾸지)|(must|should) not (change|be (changed|touched|modified))|((must|should) )?((stay|remain)s? )?(alone|unchanged|untouched|as (it )?is))"
    );
    forbids.is_match(before) || stays.is_match(after)
}

/// Splits "Modify: …" into the action and the rest.
fn action(text: &str) -> (&str, &str) {
    labels::key_and_value(text).filter(|(key, _)| !key.contains(['.', '/'])).unwrap_or(("", text))
}

/// Whether a line of a list of files names what is only to be read.
pub(super) fn is_reading(text: &str) -> bool {
    regex!(
        r"(?i)^\W*(read|ref(erence)?s?|verify|see|consult|inspect|review|check|context|run|use|reuse|keep|unchanged|untouched|no|do not|don[’']t|참고|참조|읽기|확인|검증)\b[^./`]*(:|`)|[(—–-]\s*(read[ -]only|reference only|for reference|no changes?( needed)?|unchanged|참고용?|변경 없음)\s*(\)|$)"
    )
    .is_match(text)
        && !action(text).0.to_lowercase().contains("modify")
}

/// The paths that a line of a list of files gives leave to change, and whether it lists more than those.
pub(super) fn listed(text: &str) -> (Vec<String>, bool) {
    let (_, value) = action(text);
    let mut found = Vec::new();
    let mut items = usize::from(!labels::is_nothing(value));
    let mut end = 0;
    for Mention { path, place } in mentions(value, true) {
        // After the paths comes a description, and what that mentions is not to be changed for it.
        let between = value.get(end..place.start).unwrap_or_default();
        let before = near_end(&value[..place.start]);
        let is_aside = before.rfind(" (") > before.rfind(')');
        let describes = || regex!(r"^[^(]*(\s[—–-]\s|—|:\s|\||\b(read|see)\b)").is_match(between);
        if !found.is_empty() && describes() {
            break;
        } else if found.is_empty() || !is_aside {
            found.push(path);
            items += usize::from(
                regex!(r"^\s*(\([^)]*\)\s*)?(,|、|\+|and\b|등|외)").is_match(&value[place.end..]),
            );
        }
        end = place.end;
    }
    let has_more = items > found.len();
    (found, has_more)
}

struct Mention {
    path: String,
    place: Range<usize>,
}

/// With `expected`, a span at the head of the line is a path unless it plainly is something else.
fn mentions(text: &str, expected: bool) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut at_head = expected;
    for piece in pieces(text) {
        let place = piece.start..piece.start + piece.source.len();
        let Some(code) = piece.code else {
            let said = letters(piece.source);
            at_head &= said.is_empty() || has("change edit modify create delete add and", &said);
            found.extend(without_backticks(piece.source, piece.start));
            continue;
        };
        let after = text[place.end..].trim_start();
        let is_called_so =
            after_any("file folder directory 파일 폴더 디렉터리 디렉토리", after).is_some();
        // Several may share a span, unless the comma is one of `{a, b}` or `call(a, b)`.
        let several = !code.contains(['{', '(']) && code.split(", ").all(|one| !one.contains(' '));
        for one in if several { code.split(", ").collect() } else { vec![code.as_str()] } {
            let path = path(one, at_head || is_called_so);
            found.extend(path.map(|path| Mention { path, place: place.clone() }));
        }
    }
    found
}

/// The last few words before a place. Looking further back would make long lines slow.
fn near_end(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(160))..]
}

/// The paths in prose that starts at `offset` of its line.
fn without_backticks(prose: &str, offset: usize) -> Vec<Mention> {
    let has_dot = prose.split('.').skip(1).any(|after| after.starts_with(in_word));
    if !has_dot && !prose.contains('/') && !FILES.split(' ').any(|name| prose.contains(name)) {
        return Vec::new();
    }
    // A path outside the repository is one word, spaces and all, as a terminal drops it.
    let word = regex!(
        r#"(?x) '(?:[/~]|\w:\\)[^']*' | "(?:[/~]|\w:\\)[^"]*"
        | (?:~?/|\w:\\)[^\s.]+(?:\ [^\s/]+){1,7}?\.(?:png|jpe?g|gif|webp|heic|mov|pdf)\b
        | \]\([^)\s]+\) | (?:\{\S*\}|\\\ |[^\s,;、|])+"#
    );
    let mention = |word: regex::Match| {
        let (path, length) = bare(word.as_str())?;
        Some(Mention { path, place: offset + word.start()..offset + word.start() + length })
    };
    word.find_iter(prose).filter_map(mention).collect()
}

/// The path that a word without backticks is, and where in the word it ends.
fn bare(word: &str) -> Option<(String, usize)> {
    // A Korean particle attaches directly to a path.
    let tail = regex!(
        r#"(?:[\w/*]\.[A-Za-z0-9]+|[!-~]/|file)(\p{Hangul}+\W*|\([^/]*)$|([.:!?)\]"'”’]+|\b\*\*:?)$"#
    );
    let tail = tail.captures(word).and_then(|found| found.get(1).or(found.get(2)));
    let length = tail.map_or(word.len(), |tail| tail.start());
    let mut word = word[..length].rsplit("](").next()?.trim_start_matches(['"', '\'', '“', '‘']);
    for (open, close) in [("(", ")"), ("[", "]"), ("**", "/*")] {
        word = word.strip_prefix(open).filter(|rest| !rest.contains(close)).unwrap_or(word);
    }
    let path = path(word, false)?;
    let first = path.split('/').next()?;
    let is_sure = has_extension(&path)
        || path.starts_with('.')
        || path.ends_with('/')
        || path.contains("/*")
        || path.contains('/') && has(FOLDERS, first)
        || has(FILES, path.rsplit('/').next()?);
    (is_sure && !has(NO_FILES, first)).then_some((path, length))
}

/// The path that a span holds, if it holds one, without a line suffix.
pub(super) fn path(span: &str, expected: bool) -> Option<String> {
    if matches!(span, "**" | "**/*") || expected && matches!(span, "." | "./" | "*") {
        return Some(span.into());
    }
    let mut text: String = without_suffix(span.trim()).nfc().collect();
    if text.contains('\\') && regex!(r"^[\w.-]+(\\[\w.-]+)+$").is_match(&text) {
        text = text.replace('\\', "/");
    }
    let is_named = has_extension(&text) || text.ends_with('/');
    let is_path = if text.len() > 400 || is_outside(&text) || labels::is_nothing(&text) {
        false
    } else if text.contains(' ') && !text.contains('{') {
        let is_command = commands::is_known(&text) && !(expected && text.starts_with("test "));
        !is_command
            && !text.contains(" /")
            && (expected && (is_named || text.contains('/')) || is_named && !is_code(&text))
    } else if is_named {
        // Git allows any name, such as `year=2024/`, but `--out=dist/` and `OUT=dist/` are none.
        expected || !is_code(&text) || regex!(r#"^[a-z0-9][^"(<]*/[^"(<]*$"#).is_match(&text)
    } else {
        let is_dotfile = text.strip_prefix('.').is_some_and(|name| {
            name.starts_with(char::is_lowercase) && !name.contains(char::is_uppercase)
        });
        let is_symbol =
            || regex!(r"^[A-Z]?[a-z]+[A-Z]\w*$|^[A-Z]\w*[a-z]\w*\.\w+$").is_match(&text);
        let is_likely = text.contains('/') && !text.starts_with(is_hangul)
            || text.starts_with("*.")
            || is_dotfile
            || has(FILES, text.split('.').next().unwrap_or_default())
            || has(FOLDERS, &text);
        is_likely && !is_code(&text)
            || expected && !is_symbol() && (text.contains('/') || !is_code(&text))
    };
    is_path.then(|| text.trim_start_matches("./").replace(", ", ","))
}

/// A path without the line, symbol or remark that follows it.
fn without_suffix(span: &str) -> &str {
    if !span.contains([':', '#', ')']) {
        return span;
    }
    let suffix =
        regex!(r"(:[~L]?\d[\d\s,~:L+–-]*|#L\d\S*|::\S+|:[A-Za-z_][\w*]*(\(\))?| \([^)]*\))$");
    suffix.find(span).map_or(span, |found| &span[..found.start()])
}

/// Whether a text names a place outside the repository, or is a placeholder for one inside.
fn is_outside(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or_default();
    let is_host = |(name, end): (&str, &str)| !name.is_empty() && has("com org io net dev", end);
    text.starts_with(['/', '~', '$', '<'])
        || text.starts_with("../")
        || first.ends_with(':')
        || first.contains(":\\")
        || first.rsplit_once('.').is_some_and(is_host)
}

/// Whether a text looks like code, a number, a package or a media type.
fn is_code(text: &str) -> bool {
    let (first, rest) = text.split_once('/').unwrap_or_default();
    let is_pair = !rest.is_empty() && rest.chars().all(|c| in_word(c) || "+-".contains(c));
    text.starts_with('-')
        || text.contains(['<', '>', '=', '|', ';', '"', '`', '\\', ':', '&'])
        || text.contains(" -")
        || text.ends_with(')')
        || text.chars().all(|c| c.is_numeric() || "./*".contains(c))
        || is_pair && (first.starts_with('@') || has("application text image multipart", first))
}

pub(super) fn has_extension(path: &str) -> bool {
    let Some((stem, extension)) = path.rsplit_once('.') else { return false };
    let member = !path.contains('/') && has("res response req request self this process", stem);
    !stem.is_empty() && !member && has(EXTENSIONS, &extension.to_lowercase())
}
