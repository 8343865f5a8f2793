//! The environment of a workspace: its own port and build output, and no way into the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use uuid::Uuid;

use super::{Result, Workspace, editable};
use crate::git::At;
use crate::git::command::MISLEADING_VARIABLES;
use crate::process::Env;
use crate::syntax::conventions::Sign;
use crate::syntax::shell;
use crate::syntax::toolchain::{self, BUILD_FOLDER, OutputSettings, Variable};

impl Workspace {
    /// The client's environment, made to belong to this workspace. Whatever runs here gets it.
    pub(super) fn environment_for(&self, command: &str) -> Env {
        let mut env = self.client_env().clone();
        for (name, value) in self.client_env().iter() {
            match (name.to_str(), value.to_str()) {
                (Some(name), _)
                    if name.ends_with("HOME") || name.starts_with("XDG_") || name == "TMPDIR" => {}
                (Some(name), Some(list)) if name.ends_with("PATH") || name.ends_with("LIB") => {
                    env.set(name, self.redirect_list(list));
                }
                (_, Some(text)) => env.set(name, self.redirect(text)),
                _ => {}
            }
        }
        MISLEADING_VARIABLES.iter().for_each(|name| env.remove(name));
        for toolchain in toolchain::all() {
            toolchain.dropped_variables.iter().for_each(|name| env.remove(name));
            toolchain.variables.iter().for_each(|variable| self.set(variable, &mut env));
        }
        self.withheld_variables().for_each(|name| env.remove(name));
        // With no token, `gh` would fall back on the user's login in the keyring.
        if !self.settings().readable.iter().any(|path| path.trim_end_matches('/').ends_with("/gh"))
        {
            env.set("GH_CONFIG_DIR", "/nonexistent");
        }
        for (name, folder) in self.shared_output() {
            env.set(name, self.root().join(BUILD_FOLDER).join(folder));
        }
        // The import path comes before any editable install.
        for (name, source) in self.editable_installs(command) {
            self.twin(&source).into_iter().for_each(|twin| append(&mut env, name, twin));
        }
        env.set("PORT", port(self.root()).to_string());
        env
    }

    /// Sets one of the table's variables, if its signs hold here.
    fn set(&self, variable: &Variable, env: &mut Env) {
        if variable.when.as_ref().is_some_and(|sign| !self.shows(sign))
            || variable.unless.as_ref().is_some_and(|sign| self.shows(sign))
        {
            return;
        }
        if let Some(value) = &variable.value {
            let name = self.root().file_name().unwrap_or_default().to_string_lossy();
            let earlier = env.get(&variable.name).unwrap_or_default();
            let value = value.replace("{name}", &name).replace("{earlier}", earlier);
            env.set(&variable.name, value.trim_start());
        } else if variable.lists_workspace {
            append(env, &variable.name, self.location());
        } else if env.get(&variable.name).is_none() {
            let places: Vec<_> =
                variable.folders.iter().filter_map(|place| env.place(place)).collect();
            if let Some(folder) = places.iter().find(|place| place.is_dir()).or(places.last()) {
                env.set(&variable.name, folder);
            }
        }
    }

    fn shows(&self, sign: &Sign) -> bool {
        match &sign.holds {
            Some(pattern) => self.read_text(&sign.path).is_some_and(|text| pattern.is_in(&text)),
            None => self.root().join(&sign.path).exists(),
        }
    }

    /// The folders outside this workspace from which `checks` could load code, each with what leads
    /// there. `named` are those that the checks themselves enter.
    pub fn outside_imports(&self, checks: &str, named: &[&str]) -> Vec<(&'static str, PathBuf)> {
        let mut leads = Vec::new();
        for name in toolchain::all().flat_map(|toolchain| &toolchain.import_paths) {
            let folders = self.client_env().get(name).into_iter().flat_map(env::split_paths);
            leads.extend(folders.map(|folder| (name.as_str(), folder)));
        }
        let installs = self.editable_installs(checks).into_iter();
        leads.extend(installs.map(|(_, folder)| ("An editable install", folder)));
        leads.extend(named.iter().map(|folder| ("A check", folder.into())));
        leads.retain(|(_, path)| {
            path.is_absolute() && !path.starts_with(self.root()) && self.twin(path).is_none()
        });
        leads
    }

    /// Whether something is at `path` that no other machine would have: in a temporary folder, in
    /// the checkout or among Briefdeck's data.
    pub fn is_local_leftover(&self, path: &Path) -> bool {
        let mut places = self.protected();
        places.extend(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
        places.extend(self.client_env().path("TMPDIR"));
        path.exists() && places.iter().any(|place| path.starts_with(place))
    }

    /// The folders that editable installs lead to, each with the variable that would come before it.
    fn editable_installs(&self, command: &str) -> BTreeSet<(&'static str, PathBuf)> {
        editable::sources(self.client_env(), &[self.repo().checkout(), self.root()], command)
    }

    /// A command that names the checkout, made to name this workspace where that needs no quoting.
    pub fn redirect_command(&self, command: &str) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
        let root = self.root().to_string_lossy();
        if root.chars().all(is_plain) { self.redirect(command) } else { command.to_owned() }
    }

    /// Points each mention of the checkout at this workspace, but for what only the checkout has,
    /// such as a virtual environment or a secret.
    fn redirect(&self, text: &str) -> String {
        let (checkout, root) = (self.repo().checkout(), self.root());
        let name = checkout.to_string_lossy();
        let mut pieces = text.split(&*name);
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = shell::leading_path(piece);
            let is_whole = (rest.is_empty() || rest.starts_with('/'))
                && !result.ends_with(|c: char| {
                    c.is_alphanumeric() && !result.ends_with(char::is_uppercase)
                });
            let rest = rest.trim_start_matches('/');
            let stays = !is_whole
                || self.is_only_in_checkout(rest)
                || checkout.join(rest).starts_with(root);
            result += &if stays { checkout } else { root }.to_string_lossy();
            result += piece;
        }
        result
    }

    fn is_only_in_checkout(&self, path: &str) -> bool {
        let is_built = path.split('/').next().is_some_and(toolchain::is_built);
        !is_built && self.repo().checkout().join(path).exists() && !self.root().join(path).exists()
    }

    /// Redirects a search path. Tools that only the checkout has installed stay in reach.
    fn redirect_list(&self, list: &str) -> String {
        let is_home =
            self.client_env().path("HOME").is_some_and(|home| home == self.repo().checkout());
        let mut entries = Vec::new();
        for entry in list.split(':') {
            let Some(twin) = self.twin(Path::new(entry)) else {
                entries.push(entry.to_owned());
                continue;
            };
            let inner = twin.strip_prefix(self.root()).unwrap_or(&twin).to_string_lossy();
            let holds_tools = is_home
                || inner.starts_with('.')
                || inner.split('/').any(toolchain::is_dependencies);
            let is_lone_file = Path::new(entry).is_file() && !twin.exists();
            if !is_lone_file {
                entries.push(twin.to_string_lossy().into_owned());
            }
            if is_lone_file || holds_tools && !twin.exists() {
                entries.push(entry.to_owned());
            }
        }
        entries.join(":")
    }

    /// The place in this workspace that stands for a place in the checkout.
    fn twin(&self, path: &Path) -> Option<PathBuf> {
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let inner = real.strip_prefix(self.repo().checkout()).ok()?;
        let is_foreign = path.is_absolute() && !real.starts_with(self.root());
        is_foreign.then(|| self.root().join(inner).components().collect())
    }

    /// The variables that must give this workspace a build folder of its own, each with its subfolder.
    fn shared_output(&self) -> Vec<(&'static str, &'static str)> {
        let is_set = |name: &str| {
            self.client_env().get(name).is_some_and(|value| value.starts_with(['/', '.']))
        };
        let mut shared: Vec<_> =
            toolchain::shared_output().filter(|(name, _)| is_set(name)).collect();
        let settings = toolchain::all().filter_map(|toolchain| toolchain.output_settings.as_ref());
        for subfolder in settings.flat_map(|settings| self.shared_by(settings)) {
            shared.extend(toolchain::shared_output().find(|(_, folder)| *folder == subfolder));
        }
        shared
    }

    /// The subfolders that files of settings put outside this workspace. A relative folder is the
    /// workspace's own only if its own file names it.
    fn shared_by(&self, settings: &OutputSettings) -> Vec<String> {
        let home = self.client_env().place(&settings.home);
        let above = self.root().ancestors().skip(1).map(|folder| folder.join(&settings.folder));
        let above = above.chain(home).map(|folder| (folder, &settings.any));
        let own = (self.root().join(&settings.folder), &settings.outside);
        let mut subfolders = Vec::new();
        for (folder, pattern) in above.chain([own]) {
            let text = settings.files.iter().find_map(|name| self.read_text(folder.join(name)));
            let Some(text) = text else { continue };
            subfolders
                .extend(pattern.all(&text).filter_map(|found| found.group).map(str::to_owned));
        }
        subfolders
    }

    /// The folder ignores itself, so that no snapshot takes it.
    pub(super) fn make_build_folder(&self) -> Result<()> {
        let folder = self.root().join(BUILD_FOLDER);
        if self.shared_output().is_empty() || folder.symlink_metadata().is_ok() {
            return Ok(());
        }
        let made =
            fs::create_dir(&folder).and_then(|()| fs::write(folder.join(".gitignore"), "*\n"));
        Ok(made.at(&folder)?)
    }
}

/// Adds a folder to the end of a search path.
fn append(env: &mut Env, name: &str, folder: PathBuf) {
    let earlier = env.get(name).into_iter().flat_map(env::split_paths);
    if let Ok(list) = env::join_paths(earlier.chain([folder])) {
        env.set(name, list);
    }
}

/// A port that is free, and that no other worktree has been given. Each worktree gets a block of
/// ten, below the range that the system hands out, for tests that also use `PORT + 1`.
fn port(worktree: &Path) -> u16 {
    const FIRST: u16 = 20_000;
    const BLOCKS: u16 = 1_200;
    static GIVEN: Mutex<BTreeMap<u16, PathBuf>> = Mutex::new(BTreeMap::new());

    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    given.retain(|_, holder| holder != worktree);
    let start =
        Uuid::new_v5(&Uuid::NAMESPACE_URL, worktree.as_os_str().as_encoded_bytes()).as_fields().1
            % BLOCKS;
    let mut ports = (0..BLOCKS).map(|step| FIRST + (start + step) % BLOCKS * 10);
    let is_free = |port: &u16| {
        !given.contains_key(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()
    };
    let port = ports.find(is_free).unwrap_or(FIRST + start * 10);
    given.insert(port, worktree.to_owned());
    port
}
