//! Adapters against recordings of the real programs, and against small scripts.

mod processes;
mod replay;

use super::*;
use crate::config::{Choice, Settings};
use crate::process::Pulse;

/// A turn of a built-in agent, whose home and worktree last as long as the folder.
fn turn(agent: &str) -> (tempfile::TempDir, Turn) {
    let folder = tempfile::tempdir().unwrap();
    let [cwd, home] = ["tree", "home"].map(|name| folder.path().join(name));
    [&cwd, &home].iter().for_each(|path| std::fs::create_dir(path).unwrap());
    let model = match agent {
        "claude" => "claude-sonnet-5-6",
        "codex" => "gpt-6.2-sol",
        "gemini" => "gemini-2.5-pro",
        _ => "mock/large",
    };
    let choice = Choice {
        tier: "primary".into(),
        agent: Some(agent.into()),
        model: Some(model.into()),
        effort: Some("high".into()),
    };
    let turn = Turn {
        launch: Settings::default().launch(&choice, |_| true).unwrap(),
        permission: Permission::Write,
        prompt: "Do the job.".into(),
        conversation: None,
        usage: Usage::default(),
        expected_model: None,
        env: Env::from_iter([("HOME", home), ("PATH", "/usr/bin:/bin".into())]),
        owner: Owner::of(&cwd),
        confinement: Confinement {
            writable: vec![cwd.clone()],
            network: true,
            ..Confinement::default()
        },
        cwd,
        checkout: folder.path().join("checkout"),
        passed_variables: Vec::new(),
        checks: Vec::new(),
        log: Log::create(folder.path().join("log"), Pulse::default()).unwrap(),
        timeout: Duration::from_secs(60),
    };
    (folder, turn)
}

#[test]
fn taking_over_opens_the_conversation_or_else_a_shell() {
    let env = Env::from_iter([("SHELL", "/bin/fish")]);
    let argv = |agent, conversation| take_over(&turn(agent).1.launch, conversation, &env).join(" ");
    assert_eq!(argv("claude", Some("c")), "claude --resume c --model claude-sonnet-5-6");
    assert_eq!(argv("codex", Some("c")), "codex resume c --model gpt-6.2-sol");
    assert_eq!(argv("gemini", Some("c")), "gemini --skip-trust --resume c --model gemini-2.5-pro");
    assert_eq!(argv("opencode", Some("c")), "opencode --session c --model mock/large");
    assert_eq!(argv("claude", None), "/bin/fish");
}

#[test]
fn a_billed_key_is_named_and_never_shown() {
    let env = Env::from_iter([("ANTHROPIC_API_KEY", "secret")]);
    let notice = billing_notice(&turn("claude").1.launch, &env).unwrap();
    assert!(notice.contains("ANTHROPIC_API_KEY") && !notice.contains("secret"));
    assert_eq!(billing_notice(&turn("codex").1.launch, &env), None);
    assert_eq!(billing_notice(&turn("claude").1.launch, &Env::default()), None);
}

#[tokio::test]
async fn a_missing_program_is_diagnosed() {
    let diagnosis = diagnose(&turn("codex").1.launch, &Env::default(), Path::new("/")).await;
    let [item] = &diagnosis[..] else { panic!("{diagnosis:?}") };
    assert_eq!((item.health, item.fact.as_str()), (Health::Broken, "`codex` is not installed"));
}

#[tokio::test]
async fn claude_gets_every_setting_again_on_resume_and_no_bypass() {
    let (_folder, mut turn) = turn("claude");
    turn.launch.model = Some("opus".into());
    turn.env.set("PATH", "");
    (turn.conversation, turn.expected_model) = (Some("c".into()), Some("claude-opus-5-6".into()));
    let (spec, _) = claude::prepare(&turn).await.unwrap();
    for argument in
        ["--resume=c", "--model=claude-opus-5-6", "--effort=high", "--permission-mode=acceptEdits"]
    {
        assert!(spec.argv.iter().any(|given| given == argument), "{argument}");
    }
    let line = spec.argv.join(" ");
    assert!(
        line.contains(r#""disableAllHooks":true"#)
            && !line.contains("bypass")
            && !line.contains("dangerous")
    );
    assert!(line.contains("--allowedTools=Read,Grep,Glob "), "{line}");
    for switch in ["NO_MODEL_FALLBACK", "DISABLE_LEGACY_MODEL_REMAP", "DISABLE_BACKGROUND_TASKS"] {
        assert_eq!(spec.env.get(&format!("CLAUDE_CODE_{switch}")), Some("1"));
    }
}

#[test]
fn opencode_gets_a_password_and_keeps_the_user_s_settings() {
    let (_folder, mut turn) = turn("opencode");
    turn.permission = Permission::ReadOnly;
    turn.env.set("OPENCODE_CONFIG_CONTENT", r#"{"permission": {"webfetch": "deny"}}"#);
    let [first, second] = [(); 2].map(|()| acp::prepare(&turn).unwrap().0.env);
    assert_ne!(first.get("OPENCODE_SERVER_PASSWORD"), second.get("OPENCODE_SERVER_PASSWORD"));
    let settings: serde_json::Value =
        first.get("OPENCODE_CONFIG_CONTENT").unwrap().parse().unwrap();
    assert_eq!(
        settings["permission"],
        serde_json::json!({"webfetch": "deny", "edit": "ask", "bash": "ask"})
    );
    assert_eq!(settings["experimental"]["continue_loop_on_deny"], true);
}
