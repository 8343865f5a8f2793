//! The interface's whole state. It does no I/O: input and messages go in, and effects come out.

mod chrome;
mod commands;
mod input;
mod messages;
mod mouse;
mod overlays;
mod refusal;

use super::backlog::Backlog;
use super::briefs::Briefs;
use super::canvas::Traces;
use super::command::Keymap;
use super::deck::{Deck, Screen};
use super::inbox::{self, Inbox};
use super::message::{Call, Effect, Message, Read, Survey};
use super::overlay::Overlay;
use super::theme::Theme;
use super::verify::Verify;
use super::view::View;
use super::workers::Workers;
use crate::api::{Overview, WatchEvent};
use crate::task::Attention;

pub struct App {
    deck: Deck,
    screens: Screens,
    theme: Theme,
    keys: Keymap,
    banner: Option<String>,
    connected: bool,
    /// The slow calls that are under way.
    busy: Vec<String>,
    traces: Traces,
    drag: Option<mouse::Drag>,
    stray: refusal::StrayTyping,
}

#[derive(Default)]
struct Screens {
    inbox: Inbox,
    briefs: Briefs,
    workers: Workers,
    verify: Verify,
    backlog: Backlog,
}

impl Screens {
    fn get(&self, screen: Screen) -> &dyn View {
        match screen {
            Screen::Inbox => &self.inbox,
            Screen::Briefs => &self.briefs,
            Screen::Workers => &self.workers,
            Screen::Verify => &self.verify,
            Screen::Backlog => &self.backlog,
        }
    }

    fn get_mut(&mut self, screen: Screen) -> &mut dyn View {
        match screen {
            Screen::Inbox => &mut self.inbox,
            Screen::Briefs => &mut self.briefs,
            Screen::Workers => &mut self.workers,
            Screen::Verify => &mut self.verify,
            Screen::Backlog => &mut self.backlog,
        }
    }
}

impl App {
    pub fn new(
        overview: Overview,
        survey: Survey,
        theme: Theme,
        keys: Keymap,
        banner: Option<String>,
    ) -> Self {
        let mut app = Self {
            deck: Deck { survey, left: overview.left, ..Deck::default() },
            screens: Screens::default(),
            theme,
            keys,
            banner,
            connected: true,
            busy: Vec::new(),
            traces: Traces::default(),
            drag: None,
            stray: refusal::StrayTyping::default(),
        };
        app.update(Message::Event(WatchEvent::Overview(overview)));
        app.go(first_screen(&app.deck));
        app.sync();
        app
    }

    pub fn remember_app_command(&mut self, command: Option<String>) {
        self.deck.app_command = command;
    }

    /// The effects asked for since the last call, with a read for each log page that is due.
    pub fn effects(&mut self) -> Vec<Effect> {
        for requests in self.deck.logs.requests() {
            self.deck.read(Read::Logs(requests, Box::new(self.theme)));
        }
        std::mem::take(&mut self.deck.effects)
    }

    /// The calls that must still be made before the interface ends.
    pub fn close(&mut self) -> Vec<Call> {
        let sheets = &mut self.screens.briefs.sheets;
        // Text that was never sent outlives the interface as drafts.
        for overlay in std::mem::take(&mut self.deck.overlays) {
            self.deck.put_aside(overlay);
        }
        for text in self.deck.unsent.writings().collect::<Vec<_>>() {
            let key = sheets.add_template("");
            sheets.write(key, text, &mut self.deck);
        }
        sheets.save(&mut self.deck);
        let call = |effect| if let Effect::Call(call) = effect { Some(call) } else { None };
        self.deck.effects.drain(..).filter_map(call).collect()
    }

    fn view(&self) -> &dyn View {
        self.screens.get(self.deck.screen)
    }

    fn with_view(&mut self, act: impl FnOnce(&mut dyn View, &mut Deck)) {
        act(self.screens.get_mut(self.deck.screen), &mut self.deck);
    }

    fn sync(&mut self) {
        self.with_view(|view, deck| view.sync(deck));
        if let Some(Overlay::Text(text_box)) = self.deck.overlays.last_mut()
            && let Some(call) = text_box.refresh()
        {
            self.deck.call(call);
        }
    }

    fn go(&mut self, screen: Screen) {
        if std::mem::replace(&mut self.deck.screen, screen) == screen {
            return;
        }
        self.deck.search = None;
        self.screens.briefs.finish(&mut self.deck);
        match screen {
            Screen::Briefs => {
                self.deck.read(Read::Survey);
                self.deck.call(Call::Drafts);
            }
            Screen::Inbox => self.deck.read(Read::Elsewhere),
            Screen::Verify => self.screens.verify.arrive(),
            Screen::Workers => self.screens.workers.arrive(&self.deck),
            Screen::Backlog => {}
        }
    }
}

/// The Inbox if it has news, else Workers while tasks are under way, else Briefs.
fn first_screen(deck: &Deck) -> Screen {
    if inbox::items(deck).iter().any(|(section, _)| *section != Attention::GoingOn) {
        Screen::Inbox
    } else if deck.tasks.is_empty() {
        Screen::Briefs
    } else {
        Screen::Workers
    }
}
