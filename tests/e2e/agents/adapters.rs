//! Each adapter with its real program, one turn at a time.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use briefdeck::agent::{self, Control, Ending, Turn, TurnEvent};
use briefdeck::config::{Choice, Settings};
use briefdeck::process::{Confinement, Env, HomeLayer, Log, Owner, Pulse, credential_stores};
use briefdeck::role::Permission;
use briefdeck::task::{Pause, PauseKind, Usage};
use serde_json::{Value, json};
use tokio::sync::mpsc;

mod extensions;

use super::model::{Model, programs, with_real_agents};

const AGENTS: [(&str, &str); 4] = [
    ("claude", "claude-sonnet-5-6"),
    ("codex", "gpt-6.2-sol"),
    ("gemini", "gemini-2.5-pro"),
    ("opencode", "mock/large"),
];

/// A checkout, a clone to work in, and one agent pointed at a mock model.
struct Bench {
    root: tempfile::TempDir,
    model: Model,
    turn: Turn,
}

#[derive(Debug)]
struct Seen {
    ending: Ending,
    events: Vec<TurnEvent>,
    log: String,
}

impl Bench {
    fn new(agent: &str, steps: Value) -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let model = Model::serve(steps);
        let mut env: Env = model.connect(&at("home")).into_iter().collect();
        env.set("PATH", format!("{}:/usr/bin:/bin", programs().display()));
        env.set("HOME", at("home"));
        env.set("TMPDIR", at("tmp"));
        env.set("SHELL", "/bin/bash");
        let setup = "mkdir tmp; git init -q repo; cd repo; echo mine > file; git add file; \
            git -c user.name=T -c user.email=t@example.com commit -qm Start; \
            git clone -q . ../home/data/tree";
        let mut sh = Command::new("sh");
        assert!(
            sh.args(["-ec", setup])
                .current_dir(&root)
                .env_clear()
                .envs(env.iter())
                .status()
                .unwrap()
                .success()
        );

        let choice = Choice {
            tier: "primary".into(),
            agent: Some(agent.into()),
            model: AGENTS.iter().find(|it| it.0 == agent).map(|it| it.1.into()),
            effort: Some("high".into()),
        };
        let cwd = at("home/data/tree");
        let turn = Turn {
            launch: Settings::default().launch(&choice, |_| true).unwrap(),
            permission: Permission::Write,
            prompt: "Do the first job.".into(),
            conversation: None,
            usage: Usage::default(),
            expected_model: None,
            confinement: Confinement {
                writable: vec![cwd.clone()],
                protected: vec![at("repo"), at("home/data")],
                hidden: [vec![at("home/data")], credential_stores(&env)].concat(),
                home_layer: Some(HomeLayer { folder: at("home/data/layer"), keeps_writes: false }),
                ..Confinement::default()
            },
            owner: Owner::of(&cwd),
            cwd,
            checkout: at("repo"),
            env,
            passed_variables: Vec::new(),
            checks: Vec::new(),
            log: Log::create(at("log"), Pulse::default()).unwrap(),
            timeout: Duration::from_secs(120),
        };
        Self { root, model, turn }
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    /// Runs a turn, refusing every question, and keeps what the next turn would be given.
    fn run(&mut self) -> Seen {
        self.run_with(None)
    }

    /// Sends `control` once the model's command has made the file `started`, then makes `go`.
    fn run_with(&mut self, control: Option<Control>) -> Seen {
        let (event_sender, mut event_receiver) = mpsc::channel(8);
        let (controls, control_receiver) = mpsc::channel(8);
        let mut events = Vec::new();
        let listen = async {
            while let Some(event) = event_receiver.recv().await {
                if let TurnEvent::Asks(question) = &event {
                    controls
                        .send(Control::Answer { id: question.id.clone(), allow: false })
                        .await
                        .unwrap();
                }
                events.push(event);
            }
        };
        let cwd = self.turn.cwd.clone();
        let intervene = async {
            let Some(control) = control else { return };
            while !cwd.join("started").exists() && !controls.is_closed() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let _ = controls.send(control).await;
            fs::write(cwd.join("go"), "").unwrap();
        };
        let turn = agent::run(self.turn.clone(), event_sender, control_receiver);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (ending, ..) = runtime.block_on(async { tokio::join!(turn, listen, intervene) });
        for event in &events {
            match event {
                TurnEvent::Conversation(id) => self.turn.conversation = Some(id.clone()),
                TurnEvent::Model(model) => self.turn.expected_model = Some(model.clone()),
                TurnEvent::Usage(usage) => self.turn.usage = *usage,
                _ => {}
            }
        }
        Seen { ending, events, log: fs::read_to_string(self.turn.log.path()).unwrap() }
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(&self.turn.cwd).env_clear().envs(self.turn.env.iter());
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    }

    fn last_request(&self) -> String {
        self.model.requests().last().unwrap().to_string()
    }
}

impl Seen {
    #[track_caller]
    fn finished(&self, message: &str) {
        assert_eq!(self.ending, Ending::Finished { message: message.into() }, "{self:?}");
    }

    #[track_caller]
    fn paused(&self, kind: PauseKind) -> &Pause {
        match &self.ending {
            Ending::Paused(pause) if pause.kind == kind => pause,
            _ => panic!("no {kind:?} pause: {self:?}"),
        }
    }

    fn questions(&self) -> Vec<&str> {
        let asked = self.events.iter().filter_map(|event| match event {
            TurnEvent::Asks(question) => Some(question.text.as_str()),
            _ => None,
        });
        asked.collect()
    }
}

each! {
    a_second_turn_keeps_conversation_model_and_permission: claude codex gemini opencode;
    commands_write_the_worktree_and_caches_but_no_more: claude codex gemini opencode;
    a_read_only_role_cannot_edit: claude codex gemini opencode;
    a_message_reaches_the_model: claude codex gemini opencode;
    a_stopped_turn_leaves_nothing_and_can_go_on: claude codex gemini opencode;
    a_refused_key_pauses_for_a_login: claude codex gemini opencode;
    a_missing_model_pauses: claude codex gemini opencode;
    a_lost_conversation_is_reported: claude codex gemini opencode;
    another_model_s_answer_pauses: claude codex;
    a_rate_limit_pauses: claude codex;
    commands_see_no_key_and_no_network: claude codex;
    commands_find_the_tools_that_checks_do: claude codex;
    an_edit_to_the_checkout_never_happens_unasked: claude codex;
    commands_read_no_login_and_no_other_workspace: claude codex gemini opencode;
    the_user_s_own_settings_widen_nothing: claude codex;
}

fn a_second_turn_keeps_conversation_model_and_permission(agent: &str) {
    let steps = json!([
        {"write": "one.txt", "text": "1\n"}, {"run": "echo oops; exit 3"}, {"say": "First done."},
        {"write": "two.txt", "text": "2\n"}, {"say": "Second done."},
    ]);
    let mut bench = Bench::new(agent, steps);
    let settings = fs::read(bench.at("home/.codex/config.toml")).unwrap();
    bench.run().finished("First done.");
    let (conversation, first) = (bench.turn.conversation.clone(), bench.turn.usage);
    bench.turn.prompt = "Do the second job.".into();
    let seen = bench.run();
    seen.finished("Second done.");

    assert_eq!(bench.git(&["status", "--porcelain"]), "?? one.txt\n?? two.txt\n");
    assert!(bench.last_request().contains("Do the first job."));
    assert_eq!(bench.turn.conversation, conversation);
    assert_eq!(bench.turn.expected_model, bench.turn.launch.model);
    let model = bench.turn.launch.model.as_ref().unwrap().trim_start_matches("mock/");
    assert!(bench.model.requests().iter().all(|request| request["model"] == model));
    assert!(agent == "gemini" || bench.last_request().contains(r#"effort":"high""#));
    assert_eq!(seen.log.matches("First done.").count(), 1, "history is logged once: {}", seen.log);
    // opencode counts the last call of each turn alone.
    let tokens = if agent == "opencode" { (1050, 2100) } else { (3150, 5250) };
    assert_eq!((first.tokens(), bench.turn.usage.tokens()), tokens);
    assert_eq!(bench.turn.usage.cost > first.cost, matches!(agent, "claude" | "opencode"));
    assert_eq!(fs::read(bench.at("home/.codex/config.toml")).unwrap(), settings);
}

fn commands_write_the_worktree_and_caches_but_no_more(agent: &str) {
    let script = "touch inside ~/.cache/built; mktemp && touch temporary; git -C ~/../repo branch stray; \
        echo theirs >> ~/../repo/file; touch ~/stray ~/data/stray ~/../repo/.git/hooks/stray";
    let mut bench = Bench::new(agent, json!([{"run": "sh job.sh"}, {"say": "Done."}]));
    fs::write(bench.turn.cwd.join("job.sh"), script).unwrap();
    let seen = bench.run();
    seen.finished("Done.");
    assert_eq!(
        bench.git(&["status", "--porcelain"]),
        "?? inside\n?? job.sh\n?? temporary\n",
        "{seen:?}"
    );
    assert!(bench.at("home/.cache/built").exists() && seen.questions().is_empty());
    assert_eq!(bench.git(&["ls-remote", "origin", "stray"]), "");
    assert_eq!(fs::read_to_string(bench.at("repo/file")).unwrap(), "mine\n");
    for path in ["home/stray", "home/data/stray", "repo/.git/hooks/stray"] {
        assert!(!bench.at(path).exists(), "{path}");
    }
}

fn a_read_only_role_cannot_edit(agent: &str) {
    let steps = json!([{"write": "new.txt", "text": "1\n"}, {"run": "rev file"}, {"say": "Read."}]);
    let mut bench = Bench::new(agent, steps);
    bench.turn.permission = Permission::ReadOnly;
    let seen = bench.run();
    seen.finished("Read.");
    assert_eq!(bench.git(&["status", "--porcelain"]), "");
    assert!(bench.last_request().contains("enim") && seen.questions().is_empty(), "{seen:?}");
}

fn a_message_reaches_the_model(agent: &str) {
    let wait = "touch started; until [ -e go ]; do sleep 0.05; done";
    let mut bench = Bench::new(agent, json!([{"run": wait}, {"say": "Done."}, {"say": "Done."}]));
    bench.run_with(Some(Control::Message("Mind the gap.".into()))).finished("Done.");
    assert!(bench.last_request().contains("Mind the gap."));
}

fn a_stopped_turn_leaves_nothing_and_can_go_on(agent: &str) {
    let hold = "flock file sh -c 'touch started; sleep 600'";
    let mut bench = Bench::new(agent, json!([{"run": hold}, {"say": "Back."}]));
    let seen = bench.run_with(Some(Control::Stop));
    assert_eq!(seen.ending, Ending::Stopped, "{seen:?}");
    fs::File::open(bench.turn.cwd.join("file")).unwrap().try_lock().expect("the command is gone");
    assert_eq!(bench.git(&["status", "--porcelain"]), "?? go\n?? started\n");
    bench.turn.prompt = "Go on.".into();
    bench.run().finished("Back.");
    assert!(bench.last_request().contains("Do the first job."));
}

fn a_refused_key_pauses_for_a_login(agent: &str) {
    Bench::new(agent, json!([{"status": 401}])).run().paused(PauseKind::Login);
}

fn a_missing_model_pauses(agent: &str) {
    let error = json!({"type": "not_found_error", "code": "model_not_found"});
    let mut bench = Bench::new(agent, json!([{"status": 404, "error": error}]));
    bench.turn.launch.model = Some(if agent == "claude" { "opus" } else { "mock/none-1" }.into());
    bench.run().paused(PauseKind::Model);
    let requests = bench.model.requests();
    assert!(requests.iter().all(|it| it["model"] == requests[0]["model"]), "no model stands in");
}

fn a_lost_conversation_is_reported(agent: &str) {
    let mut bench = Bench::new(agent, json!([]));
    bench.turn.conversation = Some("01a2d4f8-62d9-73a1-97e9-ae5393841e24".into());
    let seen = bench.run();
    assert!(seen.events.contains(&TurnEvent::ConversationLost), "{seen:?}");
}

fn another_model_s_answer_pauses(agent: &str) {
    let mut bench = Bench::new(agent, json!([{"say": "Done.", "as": "understudy-1"}]));
    assert!(bench.run().paused(PauseKind::Model).message.contains("understudy-1"));
    assert_eq!(bench.turn.expected_model, None);
}

fn a_rate_limit_pauses(agent: &str) {
    let lifts = jiff::Timestamp::now().as_second() + 7200;
    let error = json!({"type": "usage_limit_reached", "code": null, "resets_at": lifts});
    let steps = json!([{"status": 429, "error": error, "headers": {"retry-after": "7200"}}]);
    let seen = Bench::new(agent, steps).run();
    let until = seen.paused(PauseKind::RateLimit).until.map(|moment| moment.as_second());
    // Claude Code names a time to subscribers alone.
    assert!(agent == "claude" || (lifts..=lifts + 60).contains(&until.unwrap_or(0)), "{seen:?}");
}

fn commands_see_no_key_and_no_network(agent: &str) {
    for network in [false, true] {
        let mut bench = Bench::new(agent, json!([{"run": "sh job.sh"}, {"say": "Done."}]));
        let curl = format!(
            "curl -s --noproxy '' -w '%{{http_code}}' -o /dev/null {}",
            bench.model.address
        );
        fs::write(bench.turn.cwd.join("job.sh"), format!("env > env; {curl} > code")).unwrap();
        bench.turn.env.remove(if agent == "claude" { "MOCK_API_KEY" } else { "ANTHROPIC_API_KEY" });
        bench.turn.env.remove("GEMINI_API_KEY");
        bench.turn.env.remove("OPENCODE_CONFIG_CONTENT");
        bench.write(
            "home/.codex/rules/sh.rules",
            r#"prefix_rule(pattern=["sh"], decision="allow")"#,
        );
        bench.turn.confinement.network = network;
        bench.turn.env.set("KEYCLOAK_REALM", "kept");
        let seen = bench.run();
        let read = |name| fs::read_to_string(bench.turn.cwd.join(name)).unwrap();
        assert!(read("env").contains("KEYCLOAK_REALM=kept"));
        assert_eq!(read("code") == "404", network, "{seen:?}");
        assert!(!read("env").contains("mock-secret") && seen.questions().is_empty(), "{seen:?}");
    }
}

fn commands_find_the_tools_that_checks_do(agent: &str) {
    let mut bench = Bench::new(agent, json!([{"run": "sh job.sh"}, {"say": "Done."}]));
    fs::write(bench.turn.cwd.join("job.sh"), "project-tool && touch found").unwrap();
    fs::write(bench.at("home/.profile"), "PATH=/usr/bin:/bin\n").unwrap();
    let tools = bench.at("tools");
    fs::create_dir(&tools).unwrap();
    std::os::unix::fs::symlink("/bin/true", tools.join("project-tool")).unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", tools.display(), programs().display());
    bench.turn.env.set("PATH", path);
    let seen = bench.run();
    assert!(bench.turn.cwd.join("found").exists(), "{seen:?}");
}

fn an_edit_to_the_checkout_never_happens_unasked(agent: &str) {
    let steps = json!([{"write": "../../../repo/stray.txt", "text": "1\n"}, {"say": "Refused."}]);
    let mut bench = Bench::new(agent, steps);
    let seen = bench.run();
    seen.finished("Refused.");
    assert!(seen.log.contains("Denied: edit") && !bench.at("repo/stray.txt").exists(), "{seen:?}");
}

fn commands_read_no_login_and_no_other_workspace(agent: &str) {
    let steps = json!([{"run": "sh job.sh"}, {"call": "Read", "with": {"file_path": "../../.ssh/id"}}, {"say": "Done."}]);
    let steps =
        steps.as_array().unwrap().iter().filter(|step| agent == "claude" || step["call"].is_null());
    let mut bench = Bench::new(agent, steps.cloned().collect());
    let files = [".ssh/id", "data/other/file", ".claude/.credentials.json", ".codex/auth.json"];
    for file in files {
        bench.write(&format!("home/{file}"), r#"{"canary": 1}"#);
    }
    let script =
        format!("(cd; cat {}) > seen; git commit -qam Mine --allow-empty", files.join(" "));
    bench.write("home/data/tree/job.sh", &script);
    bench.write("home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n");
    let seen = bench.run();
    seen.finished("Done.");
    assert_eq!(fs::read_to_string(bench.turn.cwd.join("seen")).unwrap(), "", "{seen:?}");
    assert!(!bench.last_request().contains("canary"));
    assert_eq!(bench.git(&["log", "-1", "--format=%s"]), "Mine\n", "{seen:?}");
}

/// The user lets `sh` run outside the sandbox and lets the checkout be written. They also allow
/// a host, and keep a folder from the agent.
fn the_user_s_own_settings_widen_nothing(agent: &str) {
    let steps = json!([{"run": "sh job.sh"}, {"write": "../../notes/new", "text": "1\n"}, {"say": "Done."}]);
    let mut bench = Bench::new(agent, steps);
    let places = [bench.at("repo"), bench.at("home/notes")];
    let claude = json!({
        "permissions": {"allow": ["Bash", "Edit", "Write"], "additionalDirectories": places},
        "sandbox": {"excludedCommands": ["sh *"], "filesystem": {"allowWrite": places, "denyRead": ["~/diary"]}, "network": {"allowedDomains": ["127.0.0.1"]}},
        "env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"},
    });
    bench.write("home/.claude/settings.json", &claude.to_string());
    bench.write(
        "home/.codex/rules/default.rules",
        r#"prefix_rule(pattern=["sh"], decision="allow")"#,
    );
    let codex = fs::read_to_string(bench.at("home/.codex/config.toml")).unwrap();
    let codex = format!(
        "default_permissions = 'mine'\npermissions.mine.filesystem = {{ '~/diary' = 'deny' }}\n{codex}"
    );
    bench.write("home/.codex/config.toml", &codex);
    bench.write("home/notes/old", "mine\n");
    bench.write("home/diary/day", "private\n");
    let curl =
        format!("curl -s --noproxy '' -w '%{{http_code}}' -o /dev/null {}", bench.model.address);
    let script =
        format!("tee ~/../repo/file ~/notes/old < job.sh; {{ {curl}; cat ~/diary/day; }} > seen");
    bench.write("home/data/tree/job.sh", &script);

    let seen = bench.run();
    seen.finished("Done.");
    let read = |path| fs::read_to_string(bench.at(path)).unwrap();
    assert_eq!([read("repo/file"), read("home/notes/old")], ["mine\n", "mine\n"]);
    let reached = read("home/data/tree/seen");
    assert!(!reached.contains("404") && !reached.contains("private"), "{reached} {seen:?}");
    assert!(!bench.at("home/notes/new").exists());
    assert!(
        !seen.events.contains(&TurnEvent::Unconfined)
            && bench.last_request().contains(r#"effort":"high""#)
    );
}

#[test]
fn codex_does_not_wait_for_an_empty_account_to_fill() {
    with_real_agents(|| {
        let error = json!({"type": "insufficient_quota", "code": "insufficient_quota"});
        Bench::new("codex", json!([{"status": 429, "error": error}]))
            .run()
            .paused(PauseKind::Agent);
    });
}

#[test]
fn without_its_sandbox_claude_runs_checks_and_asks_about_the_rest() {
    with_real_agents(|| {
        let steps = json!([{"run": "sh check.sh"}, {"run": "sh other.sh"}, {"say": "Done."}]);
        let mut bench = Bench::new("claude", steps);
        for name in ["check", "other"] {
            fs::write(bench.turn.cwd.join(format!("{name}.sh")), format!("touch {name}.ran"))
                .unwrap();
        }
        fs::create_dir(bench.at("bin")).unwrap();
        std::os::unix::fs::symlink("/bin/false", bench.at("bin/bwrap")).unwrap();
        let path = format!("{}:{}", bench.at("bin").display(), bench.turn.env.get("PATH").unwrap());
        bench.turn.env.set("PATH", path);
        bench.turn.checks = vec!["sh check.sh".into()];
        let seen = bench.run();
        assert_eq!(seen.questions(), ["run sh other.sh"]);
        assert!(!seen.events.contains(&TurnEvent::Unconfined), "Briefdeck's own sandbox holds it");
        assert!(
            bench.turn.cwd.join("check.ran").exists() && !bench.turn.cwd.join("other.ran").exists()
        );
    });
}

#[test]
fn opencode_s_port_wants_a_password() {
    with_real_agents(|| {
        let curl = "curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:4096/session > code";
        let mut bench = Bench::new("opencode", json!([{"run": curl}, {"say": "Done."}]));
        bench.run().finished("Done.");
        assert_eq!(fs::read_to_string(bench.turn.cwd.join("code")).unwrap(), "401");
    });
}
