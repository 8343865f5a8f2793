//! A task's app, which runs beside the interface until it is stopped or the interface ends.

use std::path::PathBuf;

use super::deck::{Deck, News};
use super::log::LogSource;
use super::overlay::{LogWindow, Pick, Picker, PickerRow, Purpose, TitledLog};
use crate::api::Decision;
use crate::task::TaskId;

#[derive(Clone, Debug)]
pub struct ServedApp {
    pub port: String,
    pub log: PathBuf,
}

impl ServedApp {
    fn title(&self, task: TaskId) -> String {
        format!("The app of {task}, at http://localhost:{}", self.port)
    }
}

/// Asks for the command or, if the app is running, whether to read it or stop it.
pub fn offer(task: TaskId, deck: &mut Deck) {
    let Some(app) = deck.served.get(&task) else {
        return deck.ask(Purpose::RunApp(task), &deck.app_command.clone().unwrap_or_default());
    };
    let rows = vec![
        PickerRow::new(format!("The output of {task}"), "", Pick::Log(LogSource::lines(&app.log))),
        PickerRow::new("Stop it", "", Pick::StopApp(task)),
    ];
    deck.overlays.push(Picker::open(app.title(task), rows));
}

/// Shows its output, unless that would cover a window.
pub fn started(task: TaskId, app: ServedApp, deck: &mut Deck) {
    if deck.overlays.is_empty() {
        let log = TitledLog {
            title: app.title(task),
            source: LogSource::lines(&app.log),
            failures: None,
        };
        deck.overlays.push(LogWindow::open(log, Vec::new(), &mut deck.logs));
    }
    deck.say(News::Good, "It goes on when you close this");
    deck.served.insert(task, app);
}

/// Says how it ended, and has whatever it changed in the work verified.
pub fn ended(task: TaskId, fault: Option<String>, deck: &mut Deck) {
    deck.served.remove(&task);
    deck.logs.touch();
    if let Some(fault) = fault {
        deck.say(News::Bad, format!("The app of {task} {fault}"));
    }
    deck.decide(task, Decision::RerunIfEdited);
}

/// `#3 at :22180`, for each.
pub fn summary(deck: &Deck) -> Option<String> {
    let apps: Vec<_> =
        deck.served.iter().map(|(task, app)| format!("{task} at :{}", app.port)).collect();
    (!apps.is_empty()).then(|| apps.join(", "))
}
