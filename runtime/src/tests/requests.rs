//! Each request for approval has one record, whatever becomes of it.

use std::time::Duration;

use workgate_base::config::Home;
use workgate_base::wording;

use super::harness::*;
use crate::approval::ApprovalStore;

/// The state of each record, oldest first.
fn states(project: &Project, clock: &TestClock) -> Vec<String> {
    let store = ApprovalStore::new(&Home::at(&project.home).unwrap());
    let decisions = store.decisions(100, &clock.clock()).unwrap();
    decisions.iter().rev().map(|decision| wording::variant_name(decision.state.unwrap())).collect()
}

#[test]
fn a_request_is_used_denied_withdrawn_or_expires() {
    let (project, clock) = (Project::new(&[]), TestClock::default());
    let (approver, mut server) = (Approver::attach(&project), project.serve_on_clock(&clock, &[]));
    for how in ["allow", "deny"] {
        approver.decide(how, &mut server, "exec_command", networked("1"));
    }

    let call = server.begin("exec_command", networked("2"));
    approver.next_request();
    assert_eq!(states(&project, &clock), ["used", "denied", "asked"]);
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    wait_until(|| states(&project, &clock)[2] == "withdrawn");

    let call = server.begin("exec_command", networked("3"));
    approver.next_request();
    clock.advance(Duration::from_secs(46));
    server.finish(call).error("APPROVAL_PENDING");
    clock.advance(Duration::from_secs(15));
    assert_eq!(states(&project, &clock), ["used", "denied", "withdrawn", "expired"]);
}

#[test]
fn a_late_approval_is_used_by_the_repeated_call_or_never() {
    let (project, clock) = (Project::new(&[]), TestClock::default());
    let (approver, mut server) = (Approver::attach(&project), project.serve_on_clock(&clock, &[]));
    for code in ["1", "2"] {
        let call = server.begin("exec_command", networked(code));
        let request = approver.next_request();
        clock.advance(Duration::from_secs(46));
        server.finish(call).error("APPROVAL_PENDING");
        approver.answer(&request, "allow");
    }
    assert_eq!(states(&project, &clock), ["approved", "approved"]);

    server.succeeds(networked("1"));
    clock.advance(Duration::from_secs(300));
    assert_eq!(states(&project, &clock), ["used", "never_used"]);
}

#[test]
fn a_token_has_one_record_too() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--confirm", "token"]);
    let token = token_in(&server.fails("CONFIRMATION_REQUIRED", "exec_command", networked("1")));
    server.succeeds(with(networked("1"), token));
    assert_eq!(states(&project, &TestClock::default()), ["used"]);
}
