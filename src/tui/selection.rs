//! A list with one item selected, which stays selected as others come and go.

use super::text::{self, Query};

/// `S` is how far the item's own panels are scrolled, which starts afresh with each item.
pub struct Selection<T, S = ()> {
    items: Vec<T>,
    selected: Option<T>,
    /// The first row of the list that is in view.
    pub top: usize,
    pub scrolled: S,
}

impl<T, S: Default> Default for Selection<T, S> {
    fn default() -> Self {
        Self { items: Vec::new(), selected: None, top: 0, scrolled: S::default() }
    }
}

impl<T: Copy + PartialEq, S: Default> Selection<T, S> {
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn get(&self) -> Option<T> {
        self.selected
    }

    pub fn position(&self) -> usize {
        self.items.iter().position(|item| Some(*item) == self.selected).unwrap_or(0)
    }

    /// The item may be one that the next [`Self::refill`] brings.
    pub fn set(&mut self, item: Option<T>) {
        if std::mem::replace(&mut self.selected, item) != item {
            self.scrolled = S::default();
        }
    }

    /// Selects the item at a position, or the last.
    pub fn go(&mut self, to: usize) {
        self.set(self.items.get(to).or(self.items.last()).copied());
    }

    pub fn step(&mut self, by: isize) {
        self.go(self.position().saturating_add_signed(by));
    }

    /// Replaces the items. Returns whether the selected one went, and another took its place.
    pub fn refill(&mut self, items: impl Iterator<Item = T>) -> bool {
        let was = self.position();
        self.items = items.collect();
        let gone = self.selected.is_none_or(|item| !self.items.contains(&item));
        if gone {
            self.go(was);
        }
        gone
    }

    /// The position of the next item whose text matches, going round the end.
    pub fn find(&self, query: &Query, forward: bool, text: impl Fn(T) -> String) -> Option<usize> {
        text::around(self.position(), self.items.len(), forward)
            .find(|at| query.matches(&text(self.items[*at])))
    }
}
