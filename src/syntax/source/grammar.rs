//! Outlines from syntax trees, by the queries in `assets/syntax/queries`.

use std::cmp::Reverse;
use std::iter::successors;
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tree_sitter::{
    Language, Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, QueryMatch,
    StreamingIterator,
};

use super::handler::HandlerOutline;
use super::literal::{self, Literal, LiteralUse};
use super::{ByteRange, Definition, Outliner, SourceOutline};
use crate::syntax::pattern::Pattern;

/// Sound code is read at megabytes a second, but recovery from errors has no such bound.
const TIME_LIMIT: Duration = Duration::from_secs(5);

pub struct Grammar {
    language: Language,
    query: Query,
    /// For each pattern of the query, the attribute that it asks for.
    attributes: Vec<Option<Pattern>>,
}

/// A grammar with its query, which is compiled on first use.
macro_rules! grammar {
    ($language:expr, $query:literal) => {{
        const QUERY: &str = include_str!(concat!("../../../assets/syntax/queries/", $query));
        static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar::new($language.into(), QUERY));
        &*GRAMMAR
    }};
}

impl Grammar {
    pub fn of(extension: &str) -> Option<&'static Self> {
        use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};
        Some(match extension {
            "py" => grammar!(tree_sitter_python::LANGUAGE, "python.scm"),
            "js" | "mjs" | "cjs" | "jsx" => {
                grammar!(tree_sitter_javascript::LANGUAGE, "javascript.scm")
            }
            "ts" | "mts" | "cts" => grammar!(LANGUAGE_TYPESCRIPT, "javascript.scm"),
            "tsx" => grammar!(LANGUAGE_TSX, "javascript.scm"),
            "rs" => grammar!(tree_sitter_rust::LANGUAGE, "rust.scm"),
            "go" => grammar!(tree_sitter_go::LANGUAGE, "go.scm"),
            "java" => grammar!(tree_sitter_java::LANGUAGE, "java.scm"),
            "c" | "h" => grammar!(tree_sitter_c::LANGUAGE, "c.scm"),
            _ => return None,
        })
    }

    #[expect(clippy::expect_used, reason = "queries are constants, and the tests compile them")]
    fn new(language: Language, query: &str) -> Self {
        let query = Query::new(&language, query).expect("a valid query");
        let attributes = (0..query.pattern_count()).map(|pattern| {
            let mut properties = query.property_settings(pattern).iter();
            let wanted = properties.find(|property| &*property.key == "attribute")?;
            Some(Pattern::from(wanted.value.as_deref()?.to_owned()))
        });
        Self { attributes: attributes.collect(), language, query }
    }

    /// Fails if the deadline passes.
    pub(super) fn outline_by(&self, text: &str, deadline: Instant) -> Option<SourceOutline> {
        let in_time = || match Instant::now() < deadline {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        let mut parser = Parser::new();
        parser.set_language(&self.language).ok()?;
        let mut captures = Captures { text, ..Captures::default() };
        loop {
            let tree = parser.parse_with_options(
                &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
                None,
                Some(ParseOptions::new().progress_callback(&mut |_| in_time())),
            )?;
            let mut progress = |_: &_| in_time();
            let options = QueryCursorOptions::new().progress_callback(&mut progress);
            QueryCursor::new()
                .matches_with_options(&self.query, tree.root_node(), text.as_bytes(), options)
                .for_each(|found| captures.add(self, found));
            in_time().continue_value()?;
            match captures.embedded.pop() {
                Some(range) => parser.set_included_ranges(&[range]).ok()?,
                None => return Some(captures.finish()),
            }
        }
    }

    /// The nodes that a match has under a name.
    fn nodes<'t>(&self, found: &QueryMatch<'_, 't>, name: &str) -> impl Iterator<Item = Node<'t>> {
        let index = self.query.capture_index_for_name(name);
        let captures = found.captures().iter();
        captures.filter(move |capture| Some(capture.index) == index).map(|capture| capture.node)
    }

    fn handler(&self, found: &QueryMatch, guarded: ByteRange) -> Option<HandlerOutline> {
        let start = self.nodes(found, "reaction").next()?.start_byte();
        let reaction = start..self.nodes(found, "reaction").last()?.end_byte();
        let mut properties = self.query.property_settings(found.pattern_index).iter();
        let rethrow = properties.find(|property| &*property.key == "rethrow");
        let rethrow = rethrow.and_then(|property| property.value.as_deref()).map(str::to_owned);
        Some(HandlerOutline { guarded, reaction, rethrow })
    }

    /// What a match defines under a capture, unless it lacks a property that its pattern sets.
    fn definition(&self, found: &QueryMatch, capture: &str, text: &str) -> Option<Definition> {
        let node = self.nodes(found, capture).next()?;
        let attributes: Vec<_> = successors(node.prev_sibling(), Node::prev_sibling)
            .filter(|sibling| !sibling.is_extra())
            .take_while(|sibling| matches!(sibling.kind(), "attribute_item" | "decorator"))
            .map(|attribute| attribute.byte_range())
            .collect();
        let has_attribute = self.attributes[found.pattern_index].as_ref().is_none_or(|wanted| {
            attributes.iter().any(|attribute| wanted.is_in(&text[attribute.clone()]))
        });
        let mut properties = self.query.property_settings(found.pattern_index).iter();
        let is_misplaced = node.start_position().column > 0
            && properties.any(|property| &*property.key == "top-level");
        let start = attributes.last().map_or(node.start_byte(), |first| first.start);
        let name = self.nodes(found, "name").next();
        (has_attribute && !is_misplaced).then_some(Definition {
            kind: node.kind_id(),
            span: start..self.nodes(found, capture).last()?.end_byte(),
            name: name.map_or(start..start, |name| without_delimiters(text, name.byte_range())),
            body: self.nodes(found, "body").next().map(|body| body.start_byte()),
        })
    }
}

impl Outliner for Grammar {
    fn outline(&self, _: &super::Language, text: &str) -> Option<SourceOutline> {
        self.outline_by(text, Instant::now() + TIME_LIMIT)
    }
}

/// What a query has captured so far, in no order.
#[derive(Default)]
struct Captures<'t> {
    text: &'t str,
    outline: SourceOutline,
    operands: Vec<(ByteRange, LiteralUse)>,
    /// The stretches that are still to be parsed.
    embedded: Vec<tree_sitter::Range>,
}

impl Captures<'_> {
    fn add(&mut self, grammar: &Grammar, found: &QueryMatch) {
        let outline = &mut self.outline;
        for capture in found.captures() {
            let span = capture.node.byte_range();
            let name = grammar.query.capture_names()[capture.index as usize];
            let definition = || grammar.definition(found, name, self.text);
            match name {
                "comment" => outline.comments.push(span),
                "opaque" => outline.quoted.push(span),
                "number" => outline.literals.push(Literal::new(self.text, span)),
                "string" => {
                    outline.quoted.push(span.clone());
                    outline.literals.push(Literal::new(self.text, span));
                }
                "condition" => outline.conditions.push(span),
                "assertion" => outline.assertions.push(span),
                "implementation" => outline.bodies.push(span),
                "guarded" => outline.handlers.extend(grammar.handler(found, span)),
                "test" => outline.tests.extend(definition()),
                "function" => outline.functions.extend(definition()),
                "inline" => outline.inline.extend(definition()),
                "documented" => outline.documented.extend(definition()),
                "compared" => self.operands.push((span, LiteralUse::Compared)),
                "key" => self.operands.push((span, LiteralUse::Key)),
                "result" => self.operands.push((span, LiteralUse::Result)),
                "pairs" => {
                    let mut cursor = capture.node.walk();
                    let items = capture.node.named_children(&mut cursor);
                    let keys = items.filter(|item| !item.is_extra()).step_by(2);
                    self.operands.extend(keys.map(|key| (key.byte_range(), LiteralUse::Key)));
                }
                // Brackets within these are met again when these are parsed.
                "embedded" if self.embedded.last().is_none_or(|last| last.end_byte < span.end) => {
                    let mut inside = capture.node.range();
                    inside.start_byte += 1;
                    inside.start_point.column += 1;
                    inside.end_byte =
                        self.text.floor_char_boundary(span.end - 1).max(inside.start_byte);
                    self.embedded.push(inside);
                }
                _ => {}
            }
        }
    }

    fn finish(self) -> SourceOutline {
        let mut outline = self.outline;
        for spans in [&mut outline.conditions, &mut outline.assertions, &mut outline.bodies] {
            spans.sort_by_key(outer_first);
        }
        outline.handlers.sort_by_key(|handler| outer_first(&handler.guarded));
        let SourceOutline { tests, functions, inline, documented, literals, .. } = &mut outline;
        for definitions in [tests, functions, inline, documented] {
            definitions.sort_by_key(|definition| outer_first(&definition.span));
            definitions.dedup_by_key(|definition| definition.span.clone());
        }
        // A literal within another is part of a template.
        literals.sort_by_key(|literal| outer_first(&literal.span));
        literals.dedup_by(|inner, outer| inner.span.start < outer.span.end);
        for (operand, usage) in self.operands {
            literal::mark_constant(self.text, literals, operand, usage);
        }
        outline
    }
}

fn outer_first(span: &ByteRange) -> (usize, Reverse<usize>) {
    (span.start, Reverse(span.end))
}

/// A test's name may be a string, or the arguments of a macro.
fn without_delimiters(text: &str, span: ByteRange) -> ByteRange {
    match text[span.clone()].as_bytes() {
        [b'"' | b'\'' | b'`' | b'(', .., b'"' | b'\'' | b'`' | b')'] => {
            span.start + 1..span.end - 1
        }
        _ => span,
    }
}
