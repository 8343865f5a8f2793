//! Telling commands from prose, and checks from other commands.

use std::borrow::Cow;

use regex::regex;

use super::paths;
use super::words::{has, is_hangul};

/// Programs that judge something when named alone.
const RUNNERS: &str = "pytest py.test tox nox jest vitest mocha ava tsc eslint biome prettier ruff mypy pyright \
    flake8 pylint black rspec rubocop phpunit phpstan ctest bats shellcheck actionlint golangci-lint staticcheck \
    gofmt swiftlint make just rake";

/// Programs that need arguments.
const TOOLS: &str = "npm npx pnpm pnpx yarn bun bunx node deno tsx ts-node turbo nx python python3 py pip pip3 uv \
    uvx poetry pipenv pdm hatch cargo rustc rustfmt go mvn gradle java javac kotlinc sbt dotnet swift xcodebuild \
    ruby bundle rails php composer mix elixir dart flutter zig cmake ninja meson bazel gcc g++ cc clang stack cabal \
    lua perl Rscript julia git gh docker docker-compose podman kubectl helm terraform nix mise task pre-commit \
    playwright cypress sh bash zsh pwsh psql sqlite3 vercel wrangler netlify firebase fly uvicorn flask vite next";

/// Shell utilities, many of which are English words as well.
const UTILITIES: &str = "test [ [[ ! grep egrep rg diff cmp cat ls find sed awk jq yq wc head tail sort curl wget \
    cd echo printf env export set source . timeout time sleep exit true false stat xargs sha256sum mkdir rm cp mv \
    touch chmod for if sudo yes";

/// Second words that make a bare line a command, where "make sure" and "go through" are prose.
const SUBCOMMANDS: &str = "test tests t run exec check build lint clippy fmt format vet verify typecheck tsc ci all \
    nextest doc bench audit analyze validate compile package install clean diff status grep log push start dev \
    serve deploy publish compose mod generate jest vitest eslint pytest playwright prettier e2e coverage";

/// What stands before the program that does the work.
#[rustfmt::skip]
const LAUNCHERS: [&str; 14] = [
    "sudo ", "exec ", "env ", "npx -y ", "npx ", "bunx ", "uv run ", "poetry run ", "pnpm exec ",
    "bundle exec ", "python -m ", "python3 -m ", "sh ", "bash ",
];

/// A longer line without backticks is prose.
const LONGEST_BARE: usize = 1000;

pub(super) fn is_utility(word: &str) -> bool {
    has(UTILITIES, word)
}

/// The words of a command after any variables that it sets.
fn program_and_rest(command: &str) -> (&str, &str) {
    let mut command = command.strip_prefix('(').unwrap_or(command).trim_start();
    if command.split(' ').next().is_some_and(|first| first.contains('=')) {
        let variables = regex!(r#"^([A-Za-z_]\w*=("[^"]*"|'[^']*'|\$\([^)]*\)|\S*)\s+)*"#);
        command = &command[variables.find(command).map_or(0, |found| found.end())..];
    }
    let (program, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    (program.trim_end_matches(';'), rest.trim())
}

/// Whether a path is one that people run.
fn is_script(word: &str) -> bool {
    let Some((folders, name)) = word.rsplit_once('/') else { return false };
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let from_a_place = ["./", "../", "~/", "$"].iter().any(|start| word.starts_with(start));
    let placed = || {
        from_a_place
            || regex!(r"^/(usr|bin|opt|home|Users|tmp|var|root)(/|$)|(^|/)(\.?bin|scripts?|\.ci|target/[^/]+)(/|$)")
                .is_match(folders)
    };
    let runnable = !paths::has_extension(word)
        || word.starts_with(['.', '~', '/', '$']) && has("py rb pl js mjs", extension);
    !name.is_empty()
        && !word.contains(['*', ':'])
        && (has("sh bash bats", extension) || runnable && placed())
}

/// Whether a text starts with a program that is known, or with a script's path.
pub(super) fn starts_command(text: &str) -> bool {
    let (program, _) = program_and_rest(text);
    [RUNNERS, TOOLS, UTILITIES].iter().any(|known| has(known, program))
        || program.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok())
        || is_script(program)
}

/// Whether a span that is a whole bullet is a command. It is, unless it plainly is something else.
pub(super) fn is_command_alone(span: &str) -> bool {
    let (program, rest) = program_and_rest(span);
    if span.is_empty() || starts_command(span) {
        return !span.is_empty();
    }
    let call_or_route =
        regex!(r"^[\w.:#]+\(.*\);?$|^(GET|POST|PUT|PATCH|DELETE) /|^https?://\S*$|^/[^\s]*$");
    let is_path = paths::path(span, false).is_some()
        && (rest.is_empty() || program.contains(is_hangul) || regex!(r"^docs?/").is_match(program));
    !is_path && !call_or_route.is_match(span)
}

/// Whether a span in a sentence is a command. `vouched` says that the sentence runs it or has it pass.
pub(super) fn is_command_in_prose(span: &str, vouched: bool) -> bool {
    let (program, rest) = program_and_rest(span);
    if rest.is_empty() {
        let script = is_script(program) && (vouched || program.starts_with("./"));
        return script || vouched && has(RUNNERS, program);
    }
    let plausible = regex!(r"^[a-z.~/][\w.+/-]*$").is_match(program) && is_command_alone(span);
    let code = regex!(
        r"^(export (default|const|function|type|class|interface)\b|(if|for) \(|\S+ (=|==|=>) )"
    );
    !code.is_match(span) && (starts_command(span) || plausible && (vouched || rest.contains("--")))
}

/// The command at the start of a line without backticks, and the words that follow it.
pub(super) fn bare(line: &str) -> Option<(&str, &str)> {
    let prompted = line.strip_prefix("$ ");
    let line = prompted.unwrap_or(line);
    let (program, _) = program_and_rest(line);
    let program = program.trim_end_matches(is_hangul);
    if line.len() > LONGEST_BARE || prompted.is_none() && !starts_command(program) {
        return None;
    }
    let unquoted = unquoted(line);
    let verdict = regex!(
        r"\s+(?i:(?:(?:should|must|still|all|now|is|are|stays|remains)\s+)*(?:pass(?:es|ed|ing)?|succeeds?|green|exits|returns|reports|prints|shows|fails|finishes|completes|runs|works)|is clean|has no|with no|without)(?:[\s.,;!]|$)|\s+(?:[—–→#]|->|=>)\s|\s+\(|[:,]\s|[\w/]\.\s*$|\s*[✅✓]"
    );
    let korean = if is_utility(program) {
        regex!(r"\s+(?:[이가]\s+)?(?:통과|성공|실행|결과)")
    } else {
        regex!(r"\s+\p{Hangul}+(?:[\s.,]|$)|[!-.0-~]\p{Hangul}{1,3}(?:\s|$)")
    };
    let cut = |found: regex::Match| {
        let keeps_first =
            found.as_str().starts_with(|c: char| !c.is_whitespace() && !":,✅✓".contains(c));
        found.start()
            + found.as_str().chars().next().filter(|_| keeps_first).map_or(0, char::len_utf8)
    };
    let ends = [verdict, korean].into_iter().filter_map(|ending| ending.find(&unquoted).map(cut));
    let (command, after) = line.split_at(ends.min().unwrap_or(line.len()));

    let (program, rest) = program_and_rest(&unquoted[..command.len()]);
    let second = rest.split(' ').next().unwrap_or_default();
    let english = regex!(
        r"(^| )(the|an|is|are|was|be|sure|that|should|must|of|and|or|not|with|when|it)( |$)"
    );
    let technical =
        second.contains(|c: char| !c.is_alphabetic()) && !second.starts_with(char::is_numeric);
    let fits = match rest {
        _ if prompted.is_some() || is_script(program) && rest.is_empty() => true,
        "" => has(RUNNERS, program),
        _ if english.is_match(rest) => false,
        _ if is_utility(program) => technical || rest.contains("&&"),
        _ => technical || has(SUBCOMMANDS, second) || is_script(program) || program == "npx",
    };
    fits.then_some((command, after))
}

/// A command with all that is in quotes blanked out, byte for byte: it is data, whatever it says.
pub(super) fn unquoted(command: &str) -> Cow<'_, str> {
    if !command.contains(['"', '\'']) {
        return command.into();
    }
    let blank = |quoted: &regex::Captures| "_".repeat(quoted[0].len());
    regex!(r#""[^"]*"|'[^']*'"#).replace_all(command, blank)
}

/// The simple commands of a script, without quoted text, each with whether it runs in the background.
fn simple_commands(script: &str) -> Vec<(String, bool)> {
    let script = unquoted(script).replace("\\\n", " ").replace(">&", ">").replace("&>", ">");
    let script = script.replace("&&", ";");
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let lines = lines.filter_map(|line| line.split(" #").next());
    let simple = |part: &str| {
        let (program, rest) = program_and_rest(part.trim_end_matches([';', '&', '|']));
        let whole = format!("{program} {rest}");
        let mut command = whole.trim();
        while let Some(rest) = LAUNCHERS.iter().find_map(|it| command.strip_prefix(it)) {
            command = rest;
        }
        (command.to_owned(), part.ends_with('&'))
    };
    lines.flat_map(|line| line.split_inclusive([';', '&', '|'])).map(simple).collect()
}

/// Why a command can never be a check.
pub(super) fn unfit(command: &str) -> Option<&'static str> {
    let endless = regex!(
        r"(?x)^(
          (npm|pnpm|yarn|bun|turbo|make|just|deno\ task)(\ (--filter|-F|-C|--prefix|-w|--workspace|workspace)[\ =]\S+)?(\ run)?
            \ ((dev|start|serve|server|watch|preview|storybook)(:(web|api|app|server|client|frontend|backend|dev|debug|prod))?|\S+:watch)
        | (next|nuxt|astro|wrangler|vercel|netlify|tauri|fastapi|expo)\ (dev|start) | vite(\ (dev|serve|preview|--\S+))?$
        | (ng|mkdocs|jekyll|hugo|webpack|trunk)\ server? | (cargo|dotnet|vitest)\ watch | (flask|streamlit|flutter)\ run
        | uvicorn | gunicorn | nodemon | http\.server | http-server | watch | php\ (-S|artisan\ serve) | mix\ phx\.server
        | (\S+\ )?\S*manage\.py\ runserver | \S*rails\ (s|server) | \S*gradlew?\ bootRun | \S*mvnw?\ spring-boot:run
        | (node|tsx|python3?)\ (\S*/)?server\.(js|mjs|ts|py)$ | go\ run\ \S*/server/?$ | cargo\ run\ .*\bserve(r)?$
        | tail\ -[fF] | tsc\ -w | (docker|kubectl)\ .*logs\ (.*\ )?-f | cypress\ open | .*\ --watch(All)?
        )(\ |$)"
    );
    let outward = regex!(
        r"(?x)^(
          git(\ -[Cc]\ \S+)*\ push | (npm|pnpm|yarn|bun|cargo|poetry|uv)\ publish | twine\ upload | (docker|gem)\ push
        | (npm|pnpm|yarn|bun|make|just)(\ run)?\ ((release|publish)([:-](prod|production|staging|preview))?|(\S+:)?deploy([:-]\S+)?)
        | (wrangler|fly|flyctl|firebase|netlify|serverless|sls|cdk|sam|vercel|supabase|gcloud)(\ [a-z]+)*\ deploy
        | vercel(\ --prod)?$ | (\S*/)?deploy([_-]\S+)?\.sh | aws\ s3\ (sync|cp) | kubectl\ (apply|delete|rollout\ restart) | helm\ (install|upgrade)
        | terraform\ (apply|destroy) | pulumi\ up | gh\ (pr|release)\ (create|merge|close) | supabase\ db\ push | railway\ up
        | gh\ api\ (.*\ )?(--method|-X)\ (POST|PUT|PATCH|DELETE)
        )(\ |$)"
    );
    simple_commands(command).into_iter().find_map(|(command, background)| {
        let attached = command.starts_with("docker")
            && regex!(r"^docker[ -]compose .*\bup\b").is_match(&command)
            && !regex!(r" (-d|--detach|--wait|--abort-on|--exit-code)").is_match(&command);
        if command.split([' ', '=']).any(|word| has("--dry-run --help --version", word)) {
            None
        } else if outward.find(&command).is_some_and(|name| !only_inspects(name.as_str())) {
            Some("it pushes or deploys")
        } else {
            // With arguments, `npm start` is as likely to run a tool as a server.
            let ends = background || command.contains("start -- ");
            ((attached || endless.is_match(&command)) && !ends).then_some("it never ends")
        }
    })
}

/// Whether a name such as `deploy:check` says that nothing is sent.
fn only_inspects(name: &str) -> bool {
    let last = name.trim_end().trim_end_matches(".sh").rsplit([':', '-', '_']).next();
    last.is_some_and(|last| has("check test lint dry verify validate", last))
}

/// Whether a command in a plan's steps does the work or only looks at it, and so judges nothing.
pub(super) fn is_chore(command: &str) -> bool {
    let chore = regex!(
        r"^(git (add|commit|checkout|switch|stash|tag|mv|rm|merge|rebase|pull|fetch|reset|restore|worktree|init|clone)|(npm|pnpm|yarn|bun|uv|poetry|cargo|go|pip3?|brew|apt|apt-get) (install|i|add|remove|uninstall|get|init|new)|dotnet (add|new|sln)|mkdir|rm|mv|cp|touch|chmod|open|code|ssh|scp|rsync)( |$)"
    );
    let looks = |command: &str| {
        regex!(r"^(git (status|log|show|branch|diff)|gh|cat|ls|wc|head|tail|sed|echo|find|tree|sort)( |$)").is_match(command)
            && !regex!(r" --(check|exit-code|quiet)").is_match(command)
    };
    let commands = simple_commands(command);
    let mut acting = commands
        .iter()
        .map(|(command, _)| command)
        .filter(|command| !only_prepares(command))
        .peekable();
    commands.iter().any(|(command, _)| command.starts_with("git commit"))
        || acting.peek().is_some()
            && acting.all(|command| chore.is_match(command) || looks(command))
}

/// Whether a line of a script does nothing that could be called a check.
pub(super) fn only_prepares(line: &str) -> bool {
    let line = line.trim_start();
    let sets_up = line.split_once(' ').is_some_and(|(program, rest)| {
        has("cd export set unset source", program) && !rest.contains([';', '&', '|'])
    });
    line.is_empty()
        || !line.contains('\n') && (line.starts_with('#') || line.ends_with(" &") || sets_up)
}
