//! Briefs: Markdown in, typed values and problems out.
