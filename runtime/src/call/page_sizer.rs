//! Finds how much of a report fits into the budget, which bounds its text and its JSON alike.
//!
//! The size of a response is known only once it is rendered. So the sizer renders drafts with
//! different numbers of units, and finds the largest that fits by bisection.

use serde_json::Value;
use workgate_base::config::{Format, Settings};
use workgate_base::error::Result;

use super::cursor::Cursor;
use super::envelope::Envelope;
use super::loop_detector::LoopWarning;
use super::tool::AnyReport;
use super::{Catalog, Object, PageSlicer, ReportWindow, Response, render, schema};

/// A sizer turns the report of one call into the largest response that the budget allows.
pub struct PageSizer<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
    /// The most bytes that the response may have.
    pub budget: usize,
    /// Whether the client can get the rest of the report with a cursor.
    pub is_paged: bool,
    /// Whether the JSON is sent along with the text, and so has to fit as well.
    pub sends_structured: bool,
    /// Whether the call may have changed something. If so, and if the report is not paged, it is
    /// sent even over the budget, so that the id of the change gets through.
    pub must_answer: bool,
}

/// A page is a report from the cursor on, with no more units than could possibly fit.
pub struct Page {
    report: Box<dyn AnyReport>,
    /// How many units the report holds.
    units: usize,
    /// Whether the result goes on after those units.
    has_more: bool,
    /// Whether its view does.
    has_more_to_view: bool,
    cursor: Cursor,
}

/// Advisories are messages for the agent that ride along with a result, and share its budget.
pub struct Advisories {
    pub notices: Vec<String>,
    pub loop_warning: Option<LoopWarning>,
}

/// A draft is a response that may or may not fit.
struct Draft {
    response: Response,
    /// The bytes that count against the budget.
    size: usize,
}

impl PageSizer<'_> {
    /// Trims the report to at most `max_units` from the cursor on. Fails if the result has changed
    /// since the cursor was handed out.
    pub fn page_at(
        &self,
        mut report: Box<dyn AnyReport>,
        cursor: Cursor,
        max_units: usize,
    ) -> Result<Page> {
        // A report without a window is the whole result, and any change to it makes a new version.
        let window = report.window().unwrap_or_else(|| {
            let all_fields = self.is_paged.then(|| report.fields());
            ReportWindow::versioned_by(all_fields)
        });

        let units_to_skip = cursor.position.saturating_sub(window.start);
        let mut slicer = PageSlicer::new(units_to_skip, max_units);
        report.slice(&mut slicer);

        let cursor = cursor.at_version(window.version)?;
        Ok(Page {
            report,
            units: slicer.units_kept(),
            has_more: slicer.is_truncated(),
            has_more_to_view: slicer.is_view_truncated(),
            cursor,
        })
    }

    /// Whether the advisories leave room for at least one unit of the page.
    pub fn has_room(&self, page: &Page, advisories: &Advisories) -> bool {
        self.draft(page, 1, advisories).size <= self.budget
    }

    /// Returns the response with the most units of the page that fit. If nothing fits, the
    /// response says how large a budget it would take.
    pub fn fit(&self, page: &Page, advisories: &Advisories) -> Response {
        let whole = self.draft(page, usize::MAX, advisories);
        if whole.size <= self.budget {
            return whole.response;
        }

        // A paged response needs at least one unit, or its cursor would never move on.
        let min_units: usize = if self.is_paged { 1 } else { 0 };
        let mut best = self.draft(page, min_units, advisories);
        if best.size > self.budget && (self.is_paged || !self.must_answer) {
            return self.blocked_response(best.size.min(whole.size));
        }

        let mut best_units = min_units;
        let mut too_many_units = page.units;
        while best_units + 1 < too_many_units {
            let units = best_units.midpoint(too_many_units);
            let draft = self.draft(page, units, advisories);
            if draft.size <= self.budget {
                best_units = units;
                best = draft;
            } else {
                too_many_units = units;
            }
        }
        best.response
    }

    /// Renders the first `max_units` of the page.
    fn draft(&self, page: &Page, max_units: usize, advisories: &Advisories) -> Draft {
        let mut report = page.report.clone_boxed();
        let mut slicer = PageSlicer::new(0, max_units);
        report.slice(&mut slicer);

        let is_truncated = page.has_more || slicer.is_truncated();
        let mut envelope = Envelope {
            is_view_truncated: page.has_more_to_view || slicer.is_view_truncated(),
            loop_warning: advisories.loop_warning.clone(),
            ..Envelope::default()
        };
        if is_truncated || self.is_paged {
            envelope.truncated = Some(is_truncated);
        }
        if is_truncated && self.is_paged {
            envelope.next_cursor = Some(page.cursor.text_after(slicer.units_kept()));
        }
        if !advisories.notices.is_empty() {
            envelope.notices = Some(advisories.notices.clone());
        }

        let view = report.view();
        let text = render::render(&view, self.settings, self.catalog);
        let mut draft = self.assemble(text, report.fields(), &envelope);
        draft.response.image = view.image;
        draft
    }

    /// Returns a response that holds nothing of the report, only the budget that it would need.
    fn blocked_response(&self, required_bytes: usize) -> Response {
        let envelope = Envelope {
            blocked_by_budget: Some(true),
            minimum_required_bytes: Some(required_bytes),
            ..Envelope::default()
        };
        self.assemble(String::new(), Object::new(), &envelope).response
    }

    /// Adds the envelope to a report's text and to its fields, and measures the outcome.
    fn assemble(&self, mut text: String, mut fields: Object, envelope: &Envelope) -> Draft {
        // A report's notes are Workgate's own words, which may name tools.
        if let Some(Value::Array(notes)) = fields.get_mut("notes") {
            for note in notes {
                let prefixed = self.catalog.with_prefix(note.as_str().unwrap_or_default());
                *note = Value::String(prefixed);
            }
        }
        fields.extend(schema::fields_of(envelope));
        let structured = Value::Object(fields);
        let json = structured.to_string();
        let json_size = json.len();

        if self.settings.format == Format::Json {
            text = json;
        } else {
            for line in envelope.text_lines() {
                render::append_on_new_line(&mut text, &line);
            }
        }

        let size = if self.sends_structured { text.len().max(json_size) } else { text.len() };
        let response = Response { text, structured: Some(structured), image: None, failure: None };
        Draft { response, size }
    }
}
