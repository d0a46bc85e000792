//! Does in a workspace what a hook's event calls for, and words what the model is to be told.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::range::Range;
use workgate_history::record::{Agent, ClientCall};
use workgate_history::store::Change;

use crate::call::Project;

/// The reason for every hold begins with these words.
pub const HOLD_PREFIX: &str = "Workgate holds this stop, once.";

/// A step gives up after the first time, and its hook after the second. The client waits longer.
const STEP_TIMEOUT: Duration = Duration::from_secs(20);
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(25);

/// The agent waits for each edit's check, so what is not found in this time goes unsaid.
const CHECK_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_LISTED_PROBLEMS: usize = 10;
/// Further feedback waits for the next hook or result.
const MAX_FEEDBACK_MESSAGES: usize = 20;

/// A step is the part of an event's work that needs the workspace.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    BeginTurn {
        agent: Agent,
        may_be_told: bool,
    },
    BeginCall(Agent, ClientCall),
    /// A shell line is about to be sent through the sandbox. The client does not ask about one that
    /// `is_approved`.
    BeginLine {
        agent: Agent,
        call: ClientCall,
        is_approved: bool,
    },
    EndCall(Agent, ClientCall),
    Stop {
        agent: Agent,
        may_be_held: bool,
        may_have_jobs: bool,
    },
    EndSession(String),
}

impl Step {
    /// Returns what the model is to be told with a prompt or after a call, or the reason to hold a
    /// stop, if there is anything.
    pub fn carry_out(self, project: &Project) -> Result<Option<String>> {
        let context = &CallContext::with_timeout(STEP_TIMEOUT);
        let history = &project.history;
        project.workspace.check_root()?;
        project.recover(None, context)?;

        match self {
            Self::BeginTurn { agent, may_be_told } => {
                history.begin_turn(&agent, context)?;
                // Only now can the person be told of a store that was found damaged.
                if let Some(notice) = project.take_notices().pop() {
                    return Err(Error::new(Code::Io, notice, "Earlier records may be missing."));
                }
                return Ok(may_be_told.then(|| with_feedback(project, None)).flatten());
            }
            Self::BeginCall(agent, call) => history.begin_call(&agent, &call, context)?,
            Self::BeginLine { agent, call, is_approved } => {
                project.commands.check_client_shell()?;
                if is_approved {
                    project.commands.refuse_unchecked(false)?;
                }
                history.begin_call(&agent, &call, context)?;
            }
            Self::EndCall(agent, call) => {
                let net = history.end_call(&agent, &call, context)?;
                let problems = list_problems(project, &net.changes, context)?;
                let report = problems.map(|list| format!("Workgate: that has brought {list}"));
                return Ok(with_feedback(project, report));
            }
            Self::Stop { agent, may_be_held, may_have_jobs } => {
                let reason = may_be_held.then(|| reason_to_hold(project, &agent, context));
                let reason = reason.transpose().map(Option::flatten);
                if !matches!(reason, Ok(Some(_))) {
                    history.end_turn(&agent.session, may_have_jobs, context)?;
                }
                return reason;
            }
            Self::EndSession(session) => {
                history.end_turn(&session, false, context)?;
                if history.claim_pruning() {
                    history.prune()?;
                }
            }
        }
        Ok(None)
    }
}

/// Adds a line for each comment or revert of the person's that no agent has been told of.
fn with_feedback(project: &Project, text: Option<String>) -> Option<String> {
    let mut feedback = project.feedback.waiting();
    feedback.truncate(MAX_FEEDBACK_MESSAGES);
    project.feedback.mark_as_delivered(&feedback);

    let lines = feedback.iter().map(|message| format!("Workgate: {}", message.text));
    text.into_iter().chain(lines).reduce(|all, line| format!("{all}\n{line}"))
}

fn reason_to_hold(
    project: &Project,
    agent: &Agent,
    context: &CallContext,
) -> Result<Option<String>> {
    let reason = with_feedback(project, unfinished_work(project, agent, context)?);
    Ok(reason.map(|reason| format!("{HOLD_PREFIX} {reason}")))
}

/// Says what blocks the active task, or else what the turn has broken.
fn unfinished_work(
    project: &Project,
    agent: &Agent,
    context: &CallContext,
) -> Result<Option<String>> {
    if let Some((goal, blockers)) = project.tasks.unfinished_task(context)? {
        return Ok(Some(redact(&format!(
            "The task \"{}\" is not done:\n{}\nFinish it, and complete it with \
             Workgate's task_update. If you cannot, or it is not your task, tell the user so.",
            wording::shorten(&goal, 120),
            blockers.join("\n"),
        ))));
    }

    let turn = Range::Turn(agent.turn.id.clone());
    let changes = match project.store.read(|db| turn.net_change(db)) {
        Err(error) if error.code == Code::NotFound => return Ok(None),
        net => net?.changes,
    };
    Ok(list_problems(project, &changes, context)?.map(|list| {
        format!("This turn has left {list}\nMend that, or tell the user why it stays.")
    }))
}

/// Returns a count of the problems that the changes have brought, and a line for each.
fn list_problems(
    project: &Project,
    changes: &[Change],
    context: &CallContext,
) -> Result<Option<String>> {
    let problems = project.tasks.problems_of(changes, &context.within(CHECK_TIMEOUT))?;
    if problems.is_empty() {
        return Ok(None);
    }

    let mut text = format!("{}:", wording::count(problems.len(), "problem"));
    for problem in problems.iter().take(MAX_LISTED_PROBLEMS) {
        text += &format!("\n{}", wording::shorten(&problem.to_string(), 300));
    }
    Ok(Some(redact(&text)))
}
