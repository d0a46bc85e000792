//! Answers the shims of a running program. If the rights that it has will do, the real program runs
//! in place. Otherwise the runtime asks where it must, and runs that one with rights of its own.
//!
//! Any process of the command can make such a call, with any content.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Result};
use workgate_base::risk::{Category, Risk};
use workgate_base::wording;
use workgate_sandbox::shim::{ShimCall, ShimConnection, ShimReply};
use workgate_sandbox::{Environment, Exit, PendingProcess, Streams};

use super::preparation::PreparedCommand;
use super::program::{Program, ProgramLaunch};
use super::registries::is_registry_variable;
use super::session::Session;
use super::signing::launch_of_hook;
use super::{CommandRequest, Commands};
use crate::approval::Permit;
use crate::approval::risk::git::{self, GitDirAccess};
use crate::approval::risk::shimmed_programs;

/// The variables that only choose what an install does. None of them can make it run a program.
const INSTALL_VARIABLES: [&str; 9] = [
    "BUNDLE_WITHOUT",
    "CGO_ENABLED",
    "CI",
    "GOARCH",
    "GOOS",
    "GOPRIVATE",
    "NODE_ENV",
    "RAILS_ENV",
    "UV_FROZEN",
];

/// A parent is a running program, as far as its shims' calls depend on it.
#[derive(Clone, Copy)]
pub struct ParentProgram<'a> {
    pub session: &'a Arc<Session>,
    pub program: &'a Program,
    pub prepared: &'a PreparedCommand,
    pub permit: &'a Permit,
    /// Whether a repository's hook is among the program's ancestors.
    pub is_below_git_hook: bool,
}

/// A waiting shim is one whose call is being answered.
struct WaitingShim<'a> {
    connection: &'a ShimConnection,
    /// This is cancelled when the shim or its command ends.
    context: CallContext,
}

/// Whether the program runs as a shim when it is started under this name.
#[cfg(unix)]
pub fn is_shim_name(name: &str) -> bool {
    name == workgate_sandbox::shim::CONNECTOR
        || super::signing::GIT_HOOKS.contains(&name)
        || shimmed_programs().contains(name)
}

impl Commands {
    /// Answers the program's shims for as long as `wait` takes, which is until the program has
    /// ended. It returns once all that was started for them has ended too.
    pub(super) fn serve_shims_during(
        self: &Arc<Self>,
        parent: ParentProgram<'_>,
        wait: impl FnOnce() -> Exit,
    ) -> Exit {
        let exit = std::thread::scope(|threads| {
            let Some(channel) = &parent.program.channel else { return wait() };
            threads.spawn(move || {
                while let Some(connection) = channel.accept() {
                    match parent.session.shim_slots.acquire() {
                        Ok(slot) => drop(threads.spawn(move || {
                            self.answer_shim(parent, &connection);
                            drop(slot);
                        })),
                        Err(error) => connection.reply(&ShimReply::Refused(error.message)),
                    }
                }
            });
            let exit = wait();
            channel.close();
            exit
        });
        parent.session.helpers.lock().remove(&parent.program.helper);
        exit
    }

    fn answer_shim(self: &Arc<Self>, parent: ParentProgram<'_>, connection: &ShimConnection) {
        let Ok((call, streams)) = connection.receive_call() else { return };
        let shim =
            WaitingShim { connection, context: parent.session.caller.context.without_deadline() };

        std::thread::scope(|threads| {
            threads.spawn(|| {
                connection.wait_until_closed();
                shim.context.cancel();
            });
            let words = words_of(&call);
            let reply = self.reply_to(parent, &shim, call, streams).unwrap_or_else(|error| {
                let line = CommandRequest { words, ..CommandRequest::default() }.line();
                let refusal = format!("`{}` did not run", wording::shorten(&line, 200));
                ShimReply::Refused(parent.session.note_refusal(&self.store, &refusal, &error))
            });
            connection.reply(&reply);
        });
    }

    fn reply_to(
        self: &Arc<Self>,
        parent: ParentProgram<'_>,
        shim: &WaitingShim<'_>,
        call: ShimCall,
        streams: Streams,
    ) -> Result<ShimReply> {
        if let Some(hook) = launch_of_hook(&parent.program.rights, &call) {
            let parent = ParentProgram { is_below_git_hook: true, ..parent };
            return self.run_for_shim(parent, shim, hook, streams).map(ShimReply::Exited);
        }
        let Some(mut prepared) = self.prepare_call(parent, &call, &shim.context)? else {
            return Ok(ShimReply::RunInPlace);
        };
        if parent.is_below_git_hook {
            prepared.needs.hooks_beside_signing = None;
        }
        if has_enough_rights(parent, &prepared, &call) {
            return Ok(ShimReply::RunInPlace);
        }

        let session = parent.session;
        let permit = self.permit_call(parent, &mut prepared, &shim.context)?;
        prepared.narrow_to(&permit);
        let checkpoint_id = self.safety_checkpoint(&prepared, &shim.context)?;
        session.update(&self.store, |details| {
            details.add_categories(&prepared.risk);
            details.checkpoint_id = details.checkpoint_id.take().or(checkpoint_id);
            details.add_notes(note_on_dropped_variables(session, &prepared, &call));
            details.add_notes(note_on_process_substitution(&prepared));
        })?;

        let launch =
            self.launch_of(&prepared, &permit, parent.program.rights.is_on_host_network)?;
        let parent = ParentProgram { prepared: &prepared, permit: &permit, ..parent };
        let run = || self.run_for_shim(parent, shim, launch, streams);
        let exit = if prepared.needs.git == GitDirAccess::Read {
            run()?
        } else {
            self.while_git_writes(session, &prepared, &shim.context, run)?
        };
        Ok(ShimReply::Exited(exit))
    }

    /// Returns `None` for a program that could get no more rights anyway.
    fn prepare_call(
        &self,
        parent: ParentProgram<'_>,
        call: &ShimCall,
        context: &CallContext,
    ) -> Result<Option<PreparedCommand>> {
        let command = &parent.session.prepared;
        let folder = PathBuf::from(&call.cwd);
        if !shimmed_programs().contains(call.name.as_str()) || !folder.is_absolute() {
            return Ok(None);
        }

        let inherited = Environment::inherited(&self.workspace.settings.pass_env);
        let is_passed_on = |&(name, value): &(&str, &str)| {
            // An install would run the Python of the project's usual environment in any case.
            let is_own_environment =
                name == "VIRTUAL_ENV" && self.workspace.confine(value.as_bytes()).is_ok();
            let is_for_install = INSTALL_VARIABLES.contains(&name)
                || is_registry_variable(name)
                || is_own_environment;
            let is_harmless =
                git::is_harmless_variable(name) || (call.name != "git" && is_for_install);
            is_harmless && inherited.get(name) != Some(value)
        };
        let variables = call.environment.texts().filter(is_passed_on);
        let request = CommandRequest {
            words: words_of(call),
            cwd: self.workspace.confine(call.cwd.as_encoded_bytes()).unwrap_or_default(),
            variables: BTreeMap::from_iter(
                variables.map(|(name, value)| (name.into(), value.into())),
            ),
            ..CommandRequest::default()
        };

        // The runtime looks for the program itself, since the call could name any.
        match self.prepare_program(
            request,
            folder,
            &command.request.cwd,
            command.confinement,
            context,
        ) {
            Ok(prepared) => Ok(Some(PreparedCommand { args: call.args.clone(), ..prepared })),
            Err(error) if error.code == Code::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Gets the permit for a program that needs rights of its own. This may wait for a person.
    fn permit_call(
        &self,
        parent: ParentProgram<'_>,
        prepared: &mut PreparedCommand,
        context: &CallContext,
    ) -> Result<Permit> {
        // The user was asked about `uv run git push` as a whole.
        let words = &prepared.request.words;
        let is_wrapped = parent.prepared.request.words[1..].ends_with(words)
            && prepared
                .risk
                .categories()
                .into_iter()
                .all(|category| parent.prepared.risk.has(category));
        if is_wrapped && prepared.risk.is_high() {
            return Ok(parent.permit.clone());
        }

        let spelling = &parent.session.spelling;
        let subcommand = git::subcommand(prepared.command_line()).unwrap_or_default();
        if prepared.needs.signs() && !spelling.take_git(subcommand) {
            let effect = "signs with your key, on behalf of a script or a test";
            prepared.assessment.add_effect(Category::Signing, effect);
            prepared.risk = Risk::new(&prepared.risk.subject, prepared.assessment.categories());
        }

        let rule = prepared
            .rule()
            .filter(|_| prepared.risk.is_high() && spelling.take(&prepared.request.words));
        let describe = || {
            let mut consequences = self.consequences(prepared, context);
            if parent.session.summary != prepared.request.line() {
                let command = wording::shorten(&parent.session.summary, 120);
                consequences.effects.push(format!("is started by `{command}`"));
            }
            consequences
        };
        self.ask_meanwhile(parent.session, &prepared.risk, rule.as_ref(), describe, context)
    }

    /// Runs a program on the shim's streams, until it or the shim ends. `parent` describes the new
    /// program, except that its `program` is still the one whose shim has called.
    fn run_for_shim(
        self: &Arc<Self>,
        parent: ParentProgram<'_>,
        shim: &WaitingShim<'_>,
        launch: ProgramLaunch,
        streams: Streams,
    ) -> Result<Exit> {
        shim.context.check()?;
        let (mut program, process) = self.spawn(launch, PendingProcess::new(streams)?)?;
        self.admit(&mut program, parent.session);

        let stopper = process.stopper();
        let connection = shim.connection.clone();
        std::thread::spawn(move || {
            connection.wait_until_closed();
            stopper.stop();
        });
        Ok(self
            .serve_shims_during(ParentProgram { program: &program, ..parent }, || process.wait()))
    }
}

/// Whether the program may run with the rights of the one that starts it.
fn has_enough_rights(
    parent: ParentProgram<'_>,
    prepared: &PreparedCommand,
    call: &ShimCall,
) -> bool {
    // A version manager's shim comes back with the very call that it was started for.
    if prepared.request.words == parent.prepared.request.words {
        return true;
    }
    if call.name != "git" {
        // An install script that installs is part of the install that was approved.
        let is_inherited = |category| {
            matches!(category, Category::DependencyChange | Category::NetworkAccess)
                && parent.prepared.risk.has(category)
        };
        return prepared.risk.categories().into_iter().all(is_inherited);
    }

    // Git would not get the variables that lead it elsewhere, and would work in the wrong place.
    let line = prepared.command_line();
    if git::is_relocated(line, |name| call.environment.get(name).is_some()) {
        return true;
    }
    let needs = &prepared.needs;
    let uses_network = prepared.risk.has(Category::NetworkAccess);
    let is_protected = needs.repository.as_ref().is_some_and(|repository| {
        let mut known = parent.session.git_before.repositories.iter();
        known.any(|old| old == repository || old.holds(repository))
    });
    if !is_protected {
        // A repository that a test has made, for instance, is no more than files.
        let has_remote = uses_network && needs.registries.all().next().is_some();
        return !has_remote && !needs.signs();
    }

    if needs.git == GitDirAccess::Read && !uses_network {
        needs.lfs_folder.is_none() || prepared.risk.is_high()
    } else {
        let own = &parent.program.rights.needs;
        needs.git <= own.git && !prepared.risk.is_high() && (own.signs() || !needs.signs())
    }
}

fn words_of(call: &ShimCall) -> Vec<String> {
    let args = call.args.iter().map(|argument| argument.to_string_lossy().into_owned());
    [call.name.clone()].into_iter().chain(args).collect()
}

/// Tells of the variables that the agent has set, and that the program does not get.
fn note_on_dropped_variables(
    session: &Session,
    prepared: &PreparedCommand,
    call: &ShimCall,
) -> Option<String> {
    let inherited = Environment::inherited(&[]);
    let is_dropped = |&(name, value): &(&str, &str)| {
        session.spelling.sets(name)
            && !prepared.request.variables.contains_key(name)
            && inherited.get(name) != Some(value)
    };
    let names: Vec<_> = call.environment.texts().filter(is_dropped).map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "`{}` ran with rights of its own, and so without {}. To set that, give the program \
             with `args`, and the variable in `env`.",
            call.name,
            wording::list(names)
        )
    })
}

fn note_on_process_substitution(prepared: &PreparedCommand) -> Option<String> {
    let words = &prepared.request.words;
    words.iter().any(|word| word.contains("/dev/fd/")).then(|| {
        format!(
            "`{}` ran with rights of its own, and so could not read a `<(…)`. Use a pipe or a file.",
            words[0]
        )
    })
}
