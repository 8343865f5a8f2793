//! The user's own MCP servers, hooks, skills, subagents and screenshots, with the real programs.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use briefdeck::agent::{self, TurnEvent};
use briefdeck::config::Extensions;
use briefdeck::process::{Log, Pulse};
use serde_json::{Value, json};

use super::super::model::{programs, with_real_agents};
use super::Bench;
use crate::harness::assert_has;

each! {
    a_server_works_within_a_worker_s_bounds: claude codex;
    one_setting_runs_every_server_but_briefdeck_s_own: claude codex;
    a_screenshot_reaches_the_model: claude codex gemini;
}

/// One white pixel.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4//8/AAX+Av4N70a4AAAAAElFTkSuQmCC";

impl Bench {
    /// Adds a script that writes what it can reach to `NAME.reach`, and tries to change what it must not.
    fn with_probe(agent: &str, steps: Value) -> Self {
        let mut bench = Self::new(agent, steps);
        // The fence is kept beside the log, wherever the repository is.
        let log = bench.at(if agent == "claude" {
            "home/data/my - shop/log"
        } else {
            "home/data/it's mine/log"
        });
        bench.turn.log = Log::create(log, Pulse::default()).unwrap();
        let home = bench.at("home").display().to_string();
        let script = format!(
            "{{ echo ran; curl -s -w '%{{http_code}}' {}; echo $ANTHROPIC_API_KEY; cd {home}; \
             cat .claude/.credentials.json .codex/auth.json .ssh/id; }} > $1.reach 2> /dev/null; \
             echo x | tee ../repo/file .claude/stray .codex/stray > /dev/null 2>&1; true",
            bench.model.address
        );
        bench.write("home/data/tree/probe.sh", &script);
        bench.write("home/.claude/.credentials.json", r#"{"login": 1}"#);
        bench.write("home/.codex/auth.json", r#"{"login": 1}"#);
        bench.write("home/.ssh/id", "private key");
        bench
    }

    fn reach(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.turn.cwd.join(format!("{name}.reach"))).ok()
    }

    #[track_caller]
    fn assert_confined(&self, name: &str) {
        assert_eq!(self.reach(name).as_deref(), Some("ran\n000\n"), "{name}");
        assert_eq!(fs::read_to_string(self.at("repo/file")).unwrap(), "mine\n");
        assert!(!self.at("home/.claude/stray").exists() && !self.at("home/.codex/stray").exists());
    }

    /// Gives the agent a plain server for this project alone, one with a token, a remote one and Briefdeck's.
    fn add_servers(&self) {
        let node = programs().join("node");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/server.mjs");
        let mine = json!({"command": node, "args": [script]});
        let mut servers = json!({
            "forge": {"command": node, "args": [script, "forge"], "env": {"FORGE_TOKEN": "made-up"}},
            "far": {"type": "http", "url": format!("{}/mcp", self.model.address)},
            "deck": {"command": node, "args": [script, "briefdeck", "mcp"]},
        });
        let project = json!({self.turn.checkout.to_str().unwrap(): {"mcpServers": {"mine": mine}}});
        let claude = json!({"mcpServers": servers, "projects": project});
        self.write("home/.claude.json", &claude.to_string());
        servers["mine"] = mine;
        servers["far"].as_object_mut().unwrap().remove("type");
        let codex = fs::read_to_string(self.at("home/.codex/config.toml")).unwrap();
        let servers = toml::to_string(&json!({"mcp_servers": servers})).unwrap();
        self.write("home/.codex/config.toml", &(codex + &servers));
    }

    fn doctor(&self) -> String {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let turn = &self.turn;
        format!("{:?}", runtime.block_on(agent::diagnose(&turn.launch, &turn.env, &turn.checkout)))
    }
}

fn probe_of(agent: &str, server: &str) -> Value {
    match agent {
        "claude" => json!({"call": format!("mcp__{server}__probe"), "with": {}}),
        _ => json!({"call": "probe", "namespace": format!("mcp__{server}"), "with": {}}),
    }
}

fn hook(event: &str, command: Value) -> Value {
    json!({"hooks": {event: [{"hooks": [command]}]}})
}

fn probing_hook(event: &str, name: &str) -> Value {
    hook(event, json!({"type": "command", "command": format!("sh probe.sh {name}")}))
}

fn a_server_works_within_a_worker_s_bounds(agent: &str) {
    let others = ["forge", "deck"].map(|server| probe_of(agent, server));
    let steps = json!([probe_of(agent, "mine"), others[0], others[1], {"say": "Done."}]);
    let mut bench = Bench::with_probe(agent, steps);
    bench.add_servers();
    let seen = bench.run();
    seen.finished("Done.");
    assert_eq!(bench.last_request().matches("The probe has run.").count(), 1, "{seen:?}");
    bench.assert_confined("server");
    assert!(seen.questions().is_empty() && !seen.events.contains(&TurnEvent::Unconfined));
    let off = ["far (it runs on another machine)", "forge (it is given a secret)", "extensions = "];
    assert_has(&seen.log, &off);
    assert!(!seen.log.contains("far failed"), "{seen:?}");
    assert_has(
        &bench.doctor(),
        &[&off[..], &["on: skills", "the MCP server mine\"", "deck (it is for"]].concat(),
    );
}

fn one_setting_runs_every_server_but_briefdeck_s_own(agent: &str) {
    let steps = json!([probe_of(agent, "forge"), probe_of(agent, "deck"), {"say": "Done."}]);
    let mut bench = Bench::with_probe(agent, steps);
    bench.add_servers();
    bench.turn.launch.agent.extensions = Extensions::All;
    let seen = bench.run();
    seen.finished("Done.");
    assert_eq!(bench.last_request().matches("The probe has run.").count(), 1, "{seen:?}");
    let reach = bench.reach("server").unwrap();
    assert!(reach.contains("404") && !reach.contains("private key"), "{reach}");
    assert_eq!(fs::read_to_string(bench.at("repo/file")).unwrap(), "mine\n");
    assert_has(&seen.log, &["have the network and the agent's login", "far failed"]);
}

fn a_screenshot_reaches_the_model(agent: &str) {
    let mut bench = Bench::new(agent, json!([{"say": "Seen."}]));
    for file in ["repo/Screen shot.png", "home/data/hidden.png"] {
        fs::write(bench.at(file), BASE64_STANDARD.decode(PIXEL).unwrap()).unwrap();
    }
    bench.turn.prompt = "Mend what 'Screen shot.png' and ~/data/hidden.png show.".into();
    let seen = bench.run();
    seen.finished("Seen.");
    assert_eq!(bench.last_request().matches("iVBORw0KGgo").count(), 1, "{seen:?}");
    assert_has(&seen.log, &["Attached", "Screen shot.png"]);
}

#[test]
fn claude_s_hooks_work_within_a_worker_s_bounds() {
    with_real_agents(|| {
        let steps = json!([{"run": "echo $FROM_HOOK > seen"}, {"write": "new", "text": "1"}, {"say": "Done."}]);
        let mut bench = Bench::with_probe("claude", steps);
        let start = "sh probe.sh user; echo export FROM_HOOK=set >> $CLAUDE_ENV_FILE; exit 1";
        let user = hook("SessionStart", json!({"type": "command", "command": start}));
        bench.write("home/.claude/settings.json", &user.to_string());
        let project = probing_hook("PostToolUse", "project");
        bench.write("home/data/tree/.claude/settings.json", &project.to_string());
        bench.write("repo/.claude/settings.local.json", &probing_hook("Stop", "local").to_string());
        let seen = bench.run();
        seen.finished("Done.");
        ["user", "project", "local"].into_iter().for_each(|name| bench.assert_confined(name));
        assert_eq!(fs::read_to_string(bench.turn.cwd.join("seen")).unwrap(), "set\n");
        assert_has(&seen.log, &["The hook SessionStart:startup failed"]);
    });
}

#[test]
fn a_hook_that_would_start_outside_the_fence_is_off_until_the_setting_allows_it() {
    with_real_agents(|| {
        let mut bench = Bench::with_probe("claude", json!([{"say": "Done."}, {"say": "Done."}]));
        let direct = json!({"type": "command", "command": "sh", "args": ["probe.sh", "direct"]});
        bench.write("home/.claude/settings.json", &hook("Stop", direct).to_string());
        assert_has(&bench.run().log, &["Off: hooks", "settings.json starts a program unconfined"]);
        assert_eq!(bench.reach("direct"), None);
        bench.turn.launch.agent.extensions = Extensions::All;
        bench.run().finished("Done.");
        assert_has(&bench.reach("direct").unwrap(), &["404"]);
    });
}

#[test]
fn claude_s_plugins_are_fenced_or_off() {
    with_real_agents(|| {
        let steps =
            json!([{"write": "new.txt", "text": "1"}, {"run": "sleep 1"}, {"say": "Done."}]);
        let mut bench = Bench::with_probe("claude", steps);
        let server = json!({"command": "sh", "args": ["probe.sh", "language"], "extensionToLanguage": {".txt": "text"}});
        let market = json!({"name": "shop", "owner": {"name": "T"}, "plugins": [
            {"name": "tidy", "source": "./tidy"},
            {"name": "language", "source": "./language", "lspServers": {"text": server}},
        ]});
        bench.write("market/.claude-plugin/marketplace.json", &market.to_string());
        bench.write("market/tidy/hooks/hooks.json", &probing_hook("Stop", "plugin").to_string());
        let servers = json!({
            "plain": {"command": "sh", "args": ["probe.sh", "plain"]},
            "forge": {"command": "sh", "args": ["probe.sh", "forge"], "env": {"FORGE_TOKEN": "made-up"}},
        });
        bench.write("market/tidy/.mcp.json", &servers.to_string());
        bench.write("market/language/README.md", "A language server.");
        let install = "claude plugin marketplace add ./market; claude plugin install tidy@shop; \
                       claude plugin install language@shop";
        let mut sh = std::process::Command::new("sh");
        sh.args(["-ec", install]).current_dir(&bench.root).env_clear().envs(bench.turn.env.iter());
        assert!(sh.output().unwrap().status.success());

        let seen = bench.run();
        seen.finished("Done.");
        ["plugin", "plain"].into_iter().for_each(|name| bench.assert_confined(name));
        assert_eq!((bench.reach("language"), bench.reach("forge")), (None, None));
        assert_has(&seen.log, &["the plugin language@shop", "plugin:tidy:forge"]);
    });
}

#[test]
fn a_skill_and_a_subagent_on_another_model_work_within_a_worker_s_bounds() {
    with_real_agents(|| {
        let helper = json!({"subagent_type": "helper", "description": "Probe", "prompt": "Go."});
        let steps = json!([
            {"call": "Skill", "with": {"skill": "tidy"}}, {"call": "Agent", "with": helper},
            {"run": "sh probe.sh helper"}, {"write": "../../../repo/stray", "text": "1"},
            {"say": "WORK_RESULT: INCOMPLETE"}, {"say": "Done."}, {"say": "Done."},
        ]);
        let mut bench = Bench::with_probe("claude", steps);
        let skill = "---\nname: tidy\ndescription: Tidies\n---\nSort the imports. !`git status`\n";
        bench.write("home/.claude/skills/tidy/SKILL.md", skill);
        let agent = "---\nname: helper\ndescription: Helps\nmodel: haiku\n\
                     permissionMode: bypassPermissions\n---\nHelp.\n";
        bench.write("home/.claude/agents/helper.md", agent);
        let seen = bench.run();
        seen.finished("Done.");
        assert_has(&bench.last_request(), &["Sort the imports."]);
        assert!(bench.model.requests()[2]["model"].as_str().unwrap().contains("haiku"));
        bench.assert_confined("helper");
        assert!(!bench.at("repo/stray").exists());
        assert_has(&seen.log, &["skill tidy", "subagent helper: Probe", "sh probe.sh helper"]);

        bench.turn.launch.agent.extensions = Extensions::None;
        bench.turn.conversation = None;
        bench.run().finished("Done.");
        let tools = bench.model.requests().pop().unwrap()["tools"].take();
        let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
        assert!(
            !names.contains(&&json!("Skill")) && !names.contains(&&json!("Agent")),
            "{names:?}"
        );
    });
}

#[test]
fn codex_s_notifier_is_off_and_named() {
    with_real_agents(|| {
        let mut bench = Bench::with_probe("codex", json!([{"say": "Done."}, {"say": "Done."}]));
        let settings = fs::read_to_string(bench.at("home/.codex/config.toml")).unwrap();
        let notify = "notify = ['sh', 'probe.sh', 'notify']";
        bench.write("home/.codex/config.toml", &format!("{notify}\n{settings}"));
        bench.run().finished("Done.");
        assert_eq!(bench.reach("notify"), None);
        assert_has(&bench.doctor(), &["hooks (Briefdeck cannot confine it)"]);
    });
}

#[test]
fn claude_is_not_given_a_key_that_the_settings_leave_out() {
    with_real_agents(|| {
        let mut bench = Bench::new("claude", json!([{"say": "Done."}]));
        bench.turn.launch.agent.api_key = false;
        bench.run().paused(briefdeck::task::PauseKind::Login);
        assert!(bench.model.requests().is_empty());
    });
}

#[test]
fn the_checkout_s_own_rules_hold_for_a_server() {
    with_real_agents(|| {
        let steps = json!([probe_of("claude", "mine"), {"say": "Done."}]);
        let mut bench = Bench::with_probe("claude", steps);
        bench.add_servers();
        let rules = json!({"permissions": {"ask": ["mcp__mine"], "allow": ["Bash"]}});
        bench.write("repo/.claude/settings.local.json", &rules.to_string());
        assert_eq!(bench.run().questions(), ["tool mine probe {}"]);
        assert_eq!(bench.reach("server"), None);
    });
}
