//! The changed files as a tree that folds, with those in the brief's scope first.

use std::collections::HashSet;
use std::ops::Range;

use ratatui::layout::Rect;

use super::{Pane, ShownTask};
use crate::git::{Change, Status};
use crate::task::Attempt;
use crate::tui::canvas::{Canvas, Listed, Panel};
use crate::tui::diff::{DiffView, stat};
use crate::tui::text::{self, Row, row};
use crate::tui::theme::Theme;

/// A folder, and whether these are its files within the scope. It may have some on either side.
type FolderKey = (String, bool);

/// What the person has done to the tree. Which file is selected is for the diff to say.
#[derive(Default)]
pub struct FileTree {
    folded: HashSet<FolderKey>,
    /// It stays selected while the diff is at its first file.
    selected: Option<FolderKey>,
    top: usize,
}

/// A row of the tree.
#[derive(Clone)]
pub struct TreeNode<'a> {
    /// A folder's ends with a slash.
    pub path: &'a str,
    /// How much of the path the rows above it have said.
    said: usize,
    depth: usize,
    /// Positions in the diff's list.
    pub files: Range<usize>,
    in_scope: bool,
}

impl TreeNode<'_> {
    pub fn is_folder(&self) -> bool {
        self.files.len() > 1
    }

    fn key(&self) -> FolderKey {
        (self.path.into(), self.in_scope)
    }
}

impl FileTree {
    /// The rows that are not folded away.
    fn nodes<'a>(&self, diff: &'a DiffView) -> Vec<TreeNode<'a>> {
        let changes = diff.changes();
        let mut nodes = Vec::new();
        for (files, in_scope) in [(0..diff.in_scope, true), (diff.in_scope..changes.len(), false)] {
            self.descend(
                changes,
                &TreeNode { path: "", said: 0, depth: 0, files, in_scope },
                &mut nodes,
            );
        }
        nodes
    }

    /// A folder with one entry shares that entry's row.
    fn descend<'a>(&self, changes: &'a [Change], parent: &TreeNode, nodes: &mut Vec<TreeNode<'a>>) {
        let said = parent.path.len();
        let depth = parent.depth + usize::from(said > 0);
        let share_one =
            |one: &Change, other: &Change| shared_folder(&one.path, &other.path).len() > said;
        let mut start = parent.files.start;
        for group in changes.get(parent.files.clone()).unwrap_or_default().chunk_by(share_one) {
            let path = match group {
                [first, .., last] => shared_folder(&first.path, &last.path),
                _ => &group[0].path,
            };
            let files = start..start + group.len();
            start = files.end;
            let node = TreeNode { path, said, depth, files, in_scope: parent.in_scope };
            nodes.push(node.clone());
            if node.is_folder() && !self.is_folded(&node) {
                self.descend(changes, &node, nodes);
            }
        }
    }

    fn is_folded(&self, node: &TreeNode) -> bool {
        !self.folded.is_empty() && self.folded.contains(&node.key())
    }

    /// The selected folder, or else the row that holds the diff's file.
    fn position(&self, nodes: &[TreeNode], diff: &DiffView) -> Option<usize> {
        let (file, _) = diff.change()?;
        let is_selected =
            |node: &TreeNode| node.files.start == file && self.selected == Some(node.key());
        let holding = || nodes.iter().rposition(|node| node.files.contains(&file));
        nodes.iter().position(is_selected).or_else(holding)
    }

    pub fn current<'a>(&self, diff: &'a DiffView) -> Option<TreeNode<'a>> {
        let nodes = self.nodes(diff);
        nodes.get(self.position(&nodes, diff)?).cloned()
    }

    pub fn select(&mut self, row: usize, diff: &mut DiffView) {
        let nodes = self.nodes(diff);
        if let Some(node) = nodes.get(row).or(nodes.last()) {
            self.selected = node.is_folder().then(|| node.key());
            diff.show_file(node.files.start);
        }
    }

    pub fn step(&mut self, by: isize, diff: &mut DiffView) {
        let row = self.position(&self.nodes(diff), diff).unwrap_or(0);
        self.select(row.saturating_add_signed(by), diff);
    }

    /// Folds or unfolds the selected folder. Returns whether one is selected.
    pub fn toggle(&mut self, diff: &DiffView) -> bool {
        let Some(folder) = self.current(diff).filter(TreeNode::is_folder) else { return false };
        if !self.folded.remove(&folder.key()) {
            self.folded.insert(folder.key());
        }
        true
    }

    /// Returns whether a folded folder was selected.
    pub fn unfold(&mut self, diff: &DiffView) -> bool {
        self.current(diff).is_some_and(|node| self.folded.remove(&node.key()))
    }

    /// Folds the nearest open folder around the selection. Returns whether there was one.
    pub fn fold(&mut self, diff: &mut DiffView) -> bool {
        let nodes = self.nodes(diff);
        let Some(here) = self.position(&nodes, diff) else { return false };
        let is_around = |node: &TreeNode| {
            node.is_folder()
                && node.files.contains(&nodes[here].files.start)
                && !self.is_folded(node)
        };
        let Some(row) = nodes[..=here].iter().rposition(is_around) else { return false };
        self.folded.insert(nodes[row].key());
        self.select(row, diff);
        true
    }
}

/// The deepest folder that holds both paths, with its slash.
fn shared_folder<'a>(one: &'a str, other: &str) -> &'a str {
    let folders = one.match_indices('/').map(|(slash, _)| &one[..=slash]);
    folders.take_while(|folder| other.starts_with(folder)).last().unwrap_or_default()
}

impl ShownTask {
    /// How many rows the tree takes.
    pub(super) fn tree_height(&self) -> usize {
        let Some(diff) = &self.diff else { return 0 };
        self.tree.nodes(diff).len() + usize::from(diff.in_scope < diff.changes().len())
    }

    pub(super) fn draw_files(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let read = self.attempt().map_or(0, |attempt| attempt.reviewed.len());
        let all = self.diff.as_ref().map_or(0, |diff| diff.changes().len());
        let progress = if read > 0 { format!("{read}/{all} read") } else { String::new() };
        let panel =
            Panel::new("Files", self.focus == Pane::Files).status(row![progress => theme.muted]);
        let inside = canvas.panel(area, panel);
        let Some(diff) = &self.diff else { return };
        let nodes = self.tree.nodes(diff);
        let current = self.tree.position(&nodes, diff);
        let flags = self.attempt().map(Attempt::flags).unwrap_or_default();
        let flagged = flags.iter().filter_map(|flag| Some(flag.place.as_ref()?.path.as_str()));
        let flagged = flagged.collect();
        let mut rows = Vec::new();
        for (at, node) in nodes.iter().enumerate() {
            if !node.in_scope && node.depth == 0 && node.files.start == diff.in_scope {
                rows.push(row!["Not named in the brief" => theme.muted].into());
            }
            let changes = &diff.changes()[node.files.clone()];
            let row = || self.tree_row(node, changes, &flagged, inside.width.into(), &theme);
            rows.push(Listed::if_near(at, current.unwrap_or(0), inside, row));
        }
        canvas.list(inside, &rows, current, &mut self.tree.top);
    }

    fn tree_row(
        &self,
        node: &TreeNode,
        changes: &[Change],
        flagged: &HashSet<&str>,
        width: usize,
        theme: &Theme,
    ) -> Row {
        let attempt = self.attempt();
        let paths = || changes.iter().map(|change| change.path.as_str());
        let is_read =
            attempt.is_some_and(|attempt| paths().all(|path| attempt.reviewed.contains(path)));
        let is_folded = self.tree.is_folded(node);
        let (mark, style) = match changes[0].status {
            _ if is_folded => ("▸ ", theme.accent),
            _ if node.is_folder() => ("▾ ", theme.muted),
            _ if is_read => ("✓ ", theme.good),
            Status::Added => ("A ", theme.good),
            Status::Modified => ("M ", theme.muted),
            Status::Deleted => ("D ", theme.bad),
            Status::Renamed => ("R ", theme.accent),
        };
        let mut right = Row::default();
        // An open folder leaves the facts to its files.
        if is_folded || !node.is_folder() {
            let is_flagged = paths().any(|path| flagged.contains(path));
            let count =
                if is_folded { text::count(changes.len(), "file") + " " } else { "".into() };
            right = row![if is_flagged { "▲ " } else { "" } => theme.warning, count => theme.muted];
            if let Some(evidence) =
                attempt.and_then(|attempt| attempt.evidence.as_ref()).filter(|_| !self.interdiff)
            {
                let is_here =
                    |path: &str| changes.binary_search_by_key(&path, |change| &change.path).is_ok();
                let files = evidence.files.iter().filter(|file| is_here(&file.path));
                let added = files.clone().map(|file| file.added).sum();
                right.extend(stat(added, files.map(|file| file.removed).sum(), theme));
            }
        }
        let indent = "  ".repeat(node.depth);
        let room = width.saturating_sub(right.width() + indent.len() + 3);
        let name = text::cut_path(&node.path[node.said..], room);
        let name_style = if is_read { theme.muted } else { Default::default() };
        text::spread(row![indent, mark => style, name => name_style], right, width)
    }
}
