//! The terminal is left sound, and nothing reaches it but what the interface means to send.

use rustix::process::Signal;

use crate::harness::{PROGRAM, World, until};
use crate::screen::open;

#[test]
fn quitting_or_a_signal_restores_the_terminal_and_saves_the_draft() {
    let world = World::new();
    let mut terminal = open(&world);
    assert!(!terminal.is_sound());
    terminal.press("q");
    assert!(terminal.ended().success());
    until("the terminal is restored", || terminal.is_sound());

    for (signal, title) in [(Signal::TERM, "terminated"), (Signal::INT, "interrupted")] {
        let mut terminal = open(&world);
        terminal.step(&format!("n{title}"), &[title]);
        terminal.signal(signal);
        terminal.ended();
        until("the terminal is restored", || terminal.is_sound());
        open(&world).shows(&[title]);
    }
}

#[test]
fn a_terminal_that_closes_ends_the_interface_even_with_no_signal() {
    let world = World::new();
    // The shell leads the session, and keeps the hang-up to itself.
    let script = r#"trap '' HUP; "$0" 2> "$NOTES/said"; echo $? > "$NOTES/status""#;
    let terminal = world.terminal_running("sh", &["-c", script, PROGRAM]);
    terminal.shows(&["Drafts"]);
    terminal.step("n가나다\x1b[D\x7f라", &["# 가라다"]);
    terminal.hang_up();
    assert_eq!(world.note("status").trim(), "0", "{}", world.note("said"));
    open(&world).shows(&["가라다"]);
}

#[test]
fn suspending_gives_the_shell_a_sound_terminal() {
    let world = World::new();
    let script = r#""$0"; echo in-the-shell; read -r _; fg"#;
    let terminal = world.terminal_running("sh", &["-mc", script, PROGRAM]);
    terminal.shows(&["Drafts"]);
    terminal.step("\x1a", &["in-the-shell"]);
    assert!(terminal.is_sound());
    terminal.step("\r", &["Drafts"]);
    terminal.step("2", &["No Worker is running"]);
}

#[test]
fn the_persons_editor_gets_the_terminal_and_its_keys() {
    let mut world = World::new();
    let editor = r#"echo type-a-title; read -r title; [ "$title" ] && echo "#;
    world.write("../my editor", &format!("{editor} \"# $title\" > \"$1\""));
    world.env.insert("EDITOR", "sh '../my editor'".into());
    let terminal = open(&world);
    terminal.step("n\x07", &["type-a-title"]);
    assert!(terminal.is_sound());
    terminal.step("From outside\r", &["# From outside", "EDITING"]);
    terminal.press("\x07");
    until("the editor asks again", || terminal.written().matches("type-a-title").count() == 2);
    terminal.step("\x03", &["the text is unchanged", "# From outside"]);
}

#[test]
fn no_control_sequence_from_a_worker_reaches_the_terminal() {
    let world = World::new();
    let noise =
        r"printf '\033]52;c;eA==\007\033]2;taken\007\033[?1049l\302\233?1049l\377after-noise\n'";
    let script = format!(r#"{noise}; {noise} > "$(printf 'a\033]2;taken\007.txt')""#);
    world.attempt(&world.brief("noise", &script, &[], &[&format!("{noise}; false")]));
    let terminal = open(&world);
    terminal.shows(&["after-noise"]);
    terminal.step("3", &["a␛]2;taken␇.txt", "␛]52;c;eA==␇", "exit 1"]);
    terminal.step("r", &["Checks that failed"]);
    let written = terminal.written();
    for sequence in ["\x1b]52", "\x1b]2;", "\x1b[?1049l", "\u{9b}"] {
        assert!(!written.contains(sequence), "{sequence:?} got through");
    }
}

#[test]
fn no_color_leaves_out_the_workers_colours_too() {
    let mut world = World::new();
    world.env.insert("NO_COLOR", "1".into());
    world.attempt(&world.file_brief("red", r"printf '\033[31min-red\033[0m\n'"));
    let terminal = open(&world);
    terminal.shows(&["in-red", "✓ verified"]);
    let screen = terminal.screen();
    let mut cells =
        (0..45).flat_map(|y| (0..160).map(move |x| (y, x))).flat_map(|(y, x)| screen.cell(y, x));
    assert!(
        cells.all(|cell| (cell.fgcolor(), cell.bgcolor())
            == (vt100::Color::Default, vt100::Color::Default))
    );
}
