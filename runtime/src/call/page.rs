//! Fits a report into the budget, which bounds its text and its JSON alike. A report's lists and
//! texts form one sequence of units, an item or a byte each, and a cursor is a place in that.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use workgate_base::config::{Format, Settings};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;

use super::loops::LoopWarning;
use super::tool::AnyReport;
use super::{Catalog, Object, Response, render, schema};

/// Trims a report to a range of its units.
pub struct Cutter {
    to_skip: usize,
    room: usize,
    taken: usize,

    has_left_some: bool,
}

/// Where a report that holds only part of a whole lies in that.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub start: usize,
    /// Differs when the whole has changed so that places in it mean something else.
    pub version: u64,
}

#[derive(Clone, Copy)]
pub struct Cursor {
    pub position: usize,
    call: u16,
    /// `None` on the first page.
    version: Option<u16>,
}

/// What the pipeline adds to a tool's own fields.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    truncated: Option<bool>,
    next_cursor: Option<String>,
    blocked_by_budget: Option<bool>,
    minimum_required_bytes: Option<usize>,
    loop_warning: Option<LoopWarning>,
    notices: Option<Vec<String>>,
}

pub struct Marks {
    pub notices: Vec<String>,
    pub loop_warning: Option<LoopWarning>,
}

pub struct Fitter<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
    pub budget: usize,
    pub is_paged: bool,
    pub sends_structure: bool,
    /// The call may have changed something, so its id must get through whatever the budget.
    pub must_answer: bool,
}

/// A report from the cursor on, with no more units than could possibly fit.
pub struct Page {
    report: Box<dyn AnyReport>,
    units: usize,
    has_more: bool,
    cursor: Cursor,
}

struct Draft {
    response: Response,
    size: usize,
}

impl Cutter {
    fn new(to_skip: usize, room: usize) -> Self {
        Self { to_skip, room, taken: 0, has_left_some: false }
    }

    pub fn items<T>(&mut self, items: &mut Vec<T>) {
        let length = items.len();
        items.drain(..self.skip(length));
        let kept = items.len().min(self.room);
        self.take(kept, kept < items.len());
        items.truncate(kept);
    }

    /// Cuts between lines, unless not even one fits. Returns how many lines were skipped.
    pub fn text(&mut self, text: &mut String) -> usize {
        let start = text.ceil_char_boundary(self.skip(text.len()));
        let skipped_lines = text.drain(..start).filter(|&letter| letter == '\n').count();

        let mut end = text.floor_char_boundary(self.room);
        if end < text.len() {
            let first_letter = text.ceil_char_boundary(self.room.min(1));
            let part_of_a_line = if self.taken == 0 { end.max(first_letter) } else { 0 };
            end = text[..end].rfind('\n').map_or(part_of_a_line, |last| last + 1);
        }
        self.take(end, end < text.len());
        text.truncate(end);
        skipped_lines
    }

    /// For content that shortens itself. Returns how many of its `length` units it may keep.
    pub fn allowance(&mut self, length: usize, is_whole: bool) -> usize {
        let kept = length.min(self.room);
        self.take(kept, kept < length);
        self.has_left_some |= !is_whole;
        kept
    }

    /// How many units earlier pages have shown of what is still to be handed over.
    pub fn to_skip(&self) -> usize {
        self.to_skip
    }

    fn skip(&mut self, length: usize) -> usize {
        let skipped = self.to_skip.min(length);
        self.to_skip -= skipped;
        skipped
    }

    fn take(&mut self, units: usize, leaves_some: bool) {
        self.taken += units;
        self.room = if leaves_some { 0 } else { self.room.saturating_sub(units) };
        self.has_left_some |= leaves_some;
    }
}

impl Window {
    /// From the start of a whole whose places hold for as long as `identity` stays the same.
    pub fn over(identity: impl std::hash::Hash) -> Self {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

        Self { start: 0, version: BuildHasherDefault::<DefaultHasher>::new().hash_one(identity) }
    }
}

impl Cursor {
    pub fn read(text: Option<&str>, call: Hash) -> Result<Self> {
        let call = digest(call);
        let Some(text) = text else {
            return Ok(Self { position: 0, call, version: None });
        };
        let parse = || {
            let (position, checks) = text.split_once('c')?;
            let checks = u32::from_str_radix(checks, 16)
                .ok()
                .filter(|checks| checks >> 16 == u32::from(call))?;
            Some(Self { position: position.parse().ok()?, call, version: Some(checks as u16) })
        };
        parse().ok_or_else(|| {
            let hint = "Pass the nextCursor of the last page, with the other arguments unchanged.";
            Error::invalid("the cursor does not belong to this call", hint)
        })
    }

    fn after(self, units: usize) -> String {
        format!(
            "{}c{:04x}{:04x}",
            self.position + units,
            self.call,
            self.version.unwrap_or_default()
        )
    }
}

impl Fitter<'_> {
    pub fn open(
        &self,
        mut report: Box<dyn AnyReport>,
        mut cursor: Cursor,
        most_units: usize,
    ) -> Result<Page> {
        let of_everything = || Window::over(self.is_paged.then(|| report.fields()));
        let window = report.window().unwrap_or_else(of_everything);
        let mut cutter = Cutter::new(cursor.position.saturating_sub(window.start), most_units);
        report.cut(&mut cutter);

        let version = digest(Hash::of(window.version.to_le_bytes()));
        if cursor.version.replace(version).is_some_and(|earlier| earlier != version) {
            return Err(Error::new(
                Code::Conflict,
                "the results have changed since the last page, so this one could skip or repeat \
                 some",
                "Repeat the call without the cursor.",
            ));
        }
        Ok(Page { report, units: cutter.taken, has_more: cutter.has_left_some, cursor })
    }

    /// Whether the marks leave room for any of the page.
    pub fn has_room(&self, page: &Page, marks: &Marks) -> bool {
        self.draft(page, 1, marks).size <= self.budget
    }

    pub fn fit(&self, page: &Page, marks: &Marks) -> Response {
        let whole = self.draft(page, usize::MAX, marks);
        if whole.size <= self.budget {
            return whole.response;
        }

        let least = usize::from(self.is_paged);
        let mut best = self.draft(page, least, marks);
        if best.size > self.budget && (self.is_paged || !self.must_answer) {
            return self.blocked(best.size.min(whole.size));
        }
        let (mut fits, mut overflows) = (least, page.units);
        while fits + 1 < overflows {
            let middle = fits.midpoint(overflows);
            match self.draft(page, middle, marks) {
                draft if draft.size <= self.budget => (fits, best) = (middle, draft),
                _ => overflows = middle,
            }
        }
        best.response
    }

    fn draft(&self, page: &Page, units: usize, marks: &Marks) -> Draft {
        let mut report = page.report.duplicate();
        let mut cutter = Cutter::new(0, units);
        report.cut(&mut cutter);

        let is_truncated = page.has_more || cutter.has_left_some;
        let envelope = Envelope {
            truncated: (is_truncated || self.is_paged).then_some(is_truncated),
            next_cursor: (is_truncated && self.is_paged).then(|| page.cursor.after(cutter.taken)),
            loop_warning: marks.loop_warning.clone(),
            notices: Some(marks.notices.clone()).filter(|notices| !notices.is_empty()),
            ..Envelope::default()
        };
        let view = report.view();
        let text = render::render(&view, self.settings, self.catalog);
        let mut draft = self.assemble(text, report.fields(), &envelope);
        draft.response.image = view.image;
        draft
    }

    fn blocked(&self, needed: usize) -> Response {
        let envelope = Envelope {
            blocked_by_budget: Some(true),
            minimum_required_bytes: Some(needed),
            ..Envelope::default()
        };
        self.assemble(String::new(), Object::new(), &envelope).response
    }

    fn assemble(&self, mut text: String, mut fields: Object, envelope: &Envelope) -> Draft {
        if let Some(Value::Array(notes)) = fields.get_mut("notes") {
            notes.iter_mut().for_each(|note| {
                *note = self.catalog.with_prefix(note.as_str().unwrap_or_default()).into()
            });
        }
        fields.extend(schema::fields_of(envelope));
        let structured = Value::Object(fields);
        let json = structured.to_string();

        let json_size = json.len();
        if self.settings.format == Format::Json {
            text = json;
        } else {
            envelope.lines().iter().for_each(|line| render::append(&mut text, line));
        }

        Draft {
            size: text.len().max(if self.sends_structure { json_size } else { 0 }),
            response: Response { text, structured: Some(structured), image: None },
        }
    }
}

impl Envelope {
    fn lines(&self) -> Vec<String> {
        let cut = match (&self.next_cursor, self.truncated) {
            (Some(cursor), _) => {
                Some(format!("[truncated: repeat the call with cursor \"{cursor}\"]"))
            }
            (None, Some(true)) => Some("[truncated]".to_owned()),
            _ => None,
        };
        let blocked = self.minimum_required_bytes.map(|needed| {
            format!(
                "[blockedByBudget: nothing fits; minimumRequiredBytes: {needed}. Raise maxTokens.]"
            )
        });
        let notices = self.notices.iter().flatten().map(|notice| format!("notice: {notice}"));
        let warning = self.loop_warning.as_ref().map(ToString::to_string);
        cut.into_iter().chain(blocked).chain(notices).chain(warning).collect()
    }
}

fn digest(hash: Hash) -> u16 {
    u16::from_le_bytes([hash.0[0], hash.0[1]])
}
