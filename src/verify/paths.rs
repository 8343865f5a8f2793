//! What a path is, by convention alone.

use super::pattern::Pattern;

/// Each lockfile, and the manifests that it belongs beside.
const LOCKFILES: &[(&str, &[&str])] = &[
    ("Cargo.lock", &["Cargo.toml"]),
    ("package-lock.json", &["package.json"]),
    ("npm-shrinkwrap.json", &["package.json"]),
    ("yarn.lock", &["package.json"]),
    ("pnpm-lock.yaml", &["package.json"]),
    ("bun.lock", &["package.json"]),
    ("bun.lockb", &["package.json"]),
    ("deno.lock", &["deno.json", "deno.jsonc"]),
    ("poetry.lock", &["pyproject.toml"]),
    ("uv.lock", &["pyproject.toml"]),
    ("pdm.lock", &["pyproject.toml"]),
    ("Pipfile.lock", &["Pipfile"]),
    ("go.sum", &["go.mod"]),
    ("go.work.sum", &["go.work"]),
    ("Gemfile.lock", &["Gemfile"]),
    ("composer.lock", &["composer.json"]),
    ("mix.lock", &["mix.exs"]),
    ("pubspec.lock", &["pubspec.yaml"]),
    ("Package.resolved", &["Package.swift"]),
    ("Podfile.lock", &["Podfile"]),
    ("gradle.lockfile", &["build.gradle", "build.gradle.kts"]),
    ("flake.lock", &["flake.nix"]),
];

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder of a path with its slash, or nothing at the top.
pub fn folder(path: &str) -> &str {
    &path[..path.len() - name(path).len()]
}

/// The manifests that could stand beside a lockfile. Any other file has none.
pub fn manifests_of(path: &str) -> Vec<String> {
    let manifests = LOCKFILES.iter().filter(|(lock, _)| *lock == name(path)).flat_map(|it| it.1);
    manifests.map(|manifest| format!("{}{manifest}", folder(path))).collect()
}

/// Whether a file says which dependencies to install.
pub fn lists_dependencies(path: &str) -> bool {
    static OTHERS: Pattern = Pattern::new(
        r"(?x) (?:^|/)(?:[\w-]*(?:requirements|constraints)[\w/-]*\.(?:txt|in) | setup\.(?:py|cfg) | pom\.xml
        | pnpm-workspace\.yaml | environment\.ya?ml | [\w.-]+\.(?:gemspec|csproj))$ | ^patches/",
    );
    let name = name(path);
    LOCKFILES.iter().any(|(lock, manifests)| *lock == name || manifests.contains(&name))
        || OTHERS.is_in(path)
}

/// Whether a folder holds installed dependencies.
pub fn is_dependencies(path: &str) -> bool {
    const NAMES: &[&str] = &[
        "node_modules",
        ".venv",
        "venv",
        ".tox",
        ".nox",
        "__pypackages__",
        ".yarn",
        ".pnpm-store",
        ".bundle",
        "Pods",
        ".dart_tool",
        ".pixi",
    ];
    NAMES.contains(&name(path))
}

/// Whether a folder is a cache that its tool checks against the sources before each use.
pub fn is_build_cache(path: &str) -> bool {
    const NAMES: &[&str] = &[
        "target",
        BUILD_FOLDER,
        ".gradle",
        "_build",
        ".build",
        ".zig-cache",
        "dist-newstyle",
        ".stack-work",
    ];
    NAMES.contains(&name(path))
}

/// Where a worktree's build output goes when the user's settings would share one folder.
pub const BUILD_FOLDER: &str = ".briefdeck-build";

/// Whether a path is, by its name, built from the project's own sources.
pub fn is_built(path: &str) -> bool {
    static BUILT: Pattern = Pattern::new(
        r"(?:^|/)(?:dist|build|out|lib|bin|obj|target|\.next|gen|generated)$|\.(?:o|a|so|dylib|class|jar|wasm)$",
    );
    BUILT.is_in(path)
}

/// Python trusts bytecode whose source has the same size and second, so it is never kept.
pub fn is_bytecode(path: &str) -> bool {
    name(path) == "__pycache__" || path.ends_with(".pyc")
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
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!path.starts_with(['/', '~'])).then(|| parts.join("/"))
}
