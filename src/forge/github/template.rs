//! A repository's template for pull requests: where it is, and where in it a text belongs.

use pulldown_cmark::{Event, Parser, Tag};
use regex::{Regex, regex};

/// The template among a tree's paths, by GitHub's rules. Of a folder of several, none is the default.
pub fn template_among(paths: &[String]) -> Option<&str> {
    let single = regex!(r"(?i)^(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?$");
    let in_folder = regex!(r"(?i)^(?:\.github/|docs/)?pull_request_template/[^/]+\.md$");
    let matching = |pattern: &'static Regex| paths.iter().filter(|path| pattern.is_match(path));
    let precedence = |path: &&String| (!path.starts_with(".github/"), path.contains('/'));
    let sole = || matching(in_folder).next().filter(|_| matching(in_folder).count() == 1);
    matching(single).min_by_key(precedence).or_else(sole).map(String::as_str)
}

/// The template, whole, with `summary` in its section on what changes and `evidence` in that on
/// testing. Without such a section the first goes before it, and the second after.
pub(super) fn filled(template: &str, summary: &str, evidence: &str) -> String {
    let template = template.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let sections = sections(&template);
    let end_of = |topic: &Regex| {
        let is_about = |heading: &str| topic.is_match(heading) && !asks_for_other_things(heading);
        sections.iter().find(|section| is_about(&section.heading)).map(|section| section.end)
    };
    let testing = regex!(r"(?i)\btest|\bverif|\bvalidat|\bevidence|\bQA\b|테스트|검증");
    let changes = regex!(r"(?i)descri|summary|overview|\bwhat\b|\bchanges?\b|요약|설명|내용");
    let testing_end = end_of(testing);
    // Within a section, the evidence's own headings go a level down.
    let evidence = match testing_end {
        Some(_) => regex!(r"(?m)^##").replace_all(evidence, "###"),
        None => evidence.into(),
    };
    let evidence_at = testing_end.unwrap_or(template.len());
    let summary_at = end_of(changes).filter(|at| *at <= evidence_at).unwrap_or(0);
    let parts = [
        &template[..summary_at],
        summary,
        &template[summary_at..evidence_at],
        &evidence,
        &template[evidence_at..],
    ];
    let parts = parts.into_iter().map(|part| part.trim_matches('\n').trim_end());
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn asks_for_other_things(heading: &str) -> bool {
    regex!(r"(?i)check ?list|\b(?:types?|kind) of\b|breaking|user.facing|current").is_match(heading)
}

struct TemplateSection {
    heading: String,
    /// Where the next heading starts.
    end: usize,
}

/// A paragraph that starts in bold serves many templates for a heading.
fn sections(template: &str) -> Vec<TemplateSection> {
    let mut sections: Vec<TemplateSection> = Vec::new();
    for (event, range) in Parser::new(template).into_offset_iter() {
        let start = template[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let line = template[start..].lines().next().unwrap_or_default();
        let is_heading = match event {
            Event::Start(Tag::Heading { .. }) => true,
            Event::Start(Tag::Paragraph) => regex!(r"^\*\*[^*]+\*\*").is_match(line),
            _ => false,
        };
        if is_heading {
            if let Some(previous) = sections.last_mut() {
                previous.end = start;
            }
            sections.push(TemplateSection { heading: line.to_owned(), end: template.len() });
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_ends_its_section_and_the_template_stays_whole() {
        let template = "\u{feff}## Type of changes\r\n- [ ] Fix\r\n## Description\r\n<!--\r\n# Tests go below\r\n-->\r\n\r\n\
            ## How has this been tested?\r\n\r\n## Test checklist\r\n- [ ] Added";
        let expected = "## Type of changes\n- [ ] Fix\n## Description\n<!--\n# Tests go below\n-->\n\nSUMMARY\n\n\
            ## How has this been tested?\n\nEVIDENCE\n\n## Test checklist\n- [ ] Added\n";
        assert_eq!(filled(template, "SUMMARY", "EVIDENCE"), expected);
    }

    #[test]
    fn a_bold_line_is_a_heading() {
        let template =
            "**Breaking change**\n\n**Proposed change:**\n\n**Test plan**\nSay how.\n\n**Notes**\n";
        let expected = "**Breaking change**\n\n**Proposed change:**\n\nSUMMARY\n\n**Test plan**\nSay how.\n\n### Task\n\n**Notes**\n";
        assert_eq!(filled(template, "SUMMARY", "## Task"), expected);
    }

    #[test]
    fn without_its_section_a_text_goes_around_the_template() {
        assert_eq!(
            filled("- [ ] Signed\n", "SUMMARY", "EVIDENCE"),
            "SUMMARY\n\n- [ ] Signed\n\nEVIDENCE\n"
        );
        assert_eq!(filled("", "", "EVIDENCE"), "EVIDENCE\n");
    }

    #[test]
    fn the_template_is_found_where_github_looks() {
        let found = |paths: &[&str]| {
            let paths: Vec<_> = paths.iter().map(|path| (*path).to_owned()).collect();
            template_among(&paths).map(str::to_owned)
        };
        let own = ".github/PULL_REQUEST_TEMPLATE.md";
        assert_eq!(found(&["docs/pull_request_template.md", own]).as_deref(), Some(own));
        let fix = ".github/PULL_REQUEST_TEMPLATE/fix.md";
        assert_eq!(found(&[fix, "web/pull_request_template.md"]).as_deref(), Some(fix));
        assert_eq!(found(&[fix, ".github/PULL_REQUEST_TEMPLATE/feature.md"]), None);
    }
}
