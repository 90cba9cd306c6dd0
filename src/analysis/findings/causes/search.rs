//! The ways in which one episode can be the cause of another, from the surest to the least sure.

use std::cmp::Reverse;

use super::index::{Index, LINGER, MOST_WEIGHED, OUTLASTING, SKEW};
use super::symptoms::{GONE, UNANSWERED, explains_itself, have_one_subject, is_exit, vagueness};
use crate::analysis::findings::cluster::{Cluster, served_by};
use crate::analysis::findings::episode::{Episode, Link, lineage};
use crate::analysis::findings::lifecycle::{CLUSTER_UPDATE, STARTED};
use crate::analysis::findings::outcome::{Outcome, Status};
use crate::analysis::findings::report::Basis;
use crate::analysis::findings::tally::Tally;
use crate::analysis::signatures::{Case, Severity};
use crate::kube::error::ErrorClass;
use crate::kube::knowledge::Role;
use crate::kube::service::Service;
use crate::model::RecordId;
use crate::time::MINUTE;

/// An episode with so many causes above it causes no more.
const LONGEST_CHAIN: usize = 32;

/// The search for one episode's cause.
pub struct Search<'a, 's> {
    pub cluster: &'s Cluster<'a>,
    pub episodes: &'s [Episode<'a>],
    pub index: &'s Index,
    pub number: usize,
    pub effect: &'s Episode<'a>,
}

impl<'a> Search<'a, '_> {
    /// The surest way first. A failure is preferred to a planned change at the same time.
    pub fn cause(&self) -> Option<Link> {
        let by_records = |episode| Link {
            episode,
            basis: Basis::Records,
        };
        let by_time = |episode| Link {
            episode,
            basis: Basis::Time,
        };
        if self.effect.is_planned {
            return self.during_an_update().map(by_time);
        }
        let sure = self
            .sharing_its_records()
            .or_else(|| self.in_its_last_words());
        sure.map(by_records).or_else(|| {
            self.before_its_exit()
                .or_else(|| self.listed())
                .or_else(|| self.breaking(&self.needs(), false))
                .or_else(|| self.breaking_further_down())
                .or_else(|| self.breaking(&self.needs(), true))
                .or_else(|| self.during_its_own_change())
                .or_else(|| self.during_an_update())
                .map(by_time)
        })
    }

    /// Whether linking to it would close no circle, and make no endless chain.
    fn is_free(&self, candidate: usize) -> bool {
        let mut causes = lineage(self.episodes, candidate);
        let mut nearest = causes.by_ref().take(LONGEST_CHAIN);
        nearest.all(|one| one != self.number) && causes.next().is_none()
    }

    /// Those of a list that began before the effect ended, the latest first.
    fn begun<'l>(&'l self, list: Option<&'l Vec<usize>>) -> impl Iterator<Item = usize> + 'l {
        self.begun_where(list, |_| true)
    }

    /// The same with a test, which comes before the costlier one for circles.
    fn begun_where<'l>(
        &'l self,
        list: Option<&'l Vec<usize>>,
        test: impl Fn(&usize) -> bool + 'l,
    ) -> impl Iterator<Item = usize> + 'l {
        let list = list.map_or(&[][..], Vec::as_slice);
        let end = self.effect.to + SKEW;
        let begun = list.partition_point(|&other| self.episodes[other].from <= end);
        list[..begun]
            .iter()
            .rev()
            .take(MOST_WEIGHED)
            .copied()
            .filter(move |other| test(other) && self.is_free(*other))
    }

    fn sharing_its_records(&self) -> Option<usize> {
        let effect = self.effect;
        let explains =
            |other: &Episode<'_>| other.is_serious() && vagueness(other) < vagueness(effect);
        let sharers = effect.overlaps.iter().copied();
        // The nearest in the chain, which has its own cause in turn.
        sharers
            .filter(|&other| explains(&self.episodes[other]) && self.is_free(other))
            .max_by_key(|&other| vagueness(&self.episodes[other]))
    }

    fn own_episodes(&self) -> impl Iterator<Item = usize> {
        let own = self.index.by_logger.get(&self.effect.seen.instance().id);
        self.begun_where(own, |&other| {
            self.episodes[other].is_serious() && !self.episodes[other].signature.derived
        })
    }

    fn in_its_last_words(&self) -> Option<usize> {
        let words: RecordId = self
            .effect
            .seen
            .all
            .last
            .record
            .filter(|_| is_exit(self.effect))?;
        let holds_them = |&other: &usize| self.episodes[other].seen.records.contains(words);
        self.own_episodes()
            .filter(holds_them)
            .max_by_key(|&other| vagueness(&self.episodes[other]))
    }

    /// What the same program was failing on as it exited, if that can end a program.
    fn before_its_exit(&self) -> Option<usize> {
        if !is_exit(self.effect) {
            return None;
        }
        let exits = &self.effect.seen.all;
        let led_to_it = |&other: &usize| {
            let other = &self.episodes[other];
            let is_near = other.seen.all.last.time + LINGER >= exits.first.time
                && other.from <= exits.last.time;
            let is_listed = self
                .effect
                .signature
                .caused_by
                .iter()
                .any(|one| one.signature == other.signature.name);
            let is_deadly =
                other.is_down || (other.breaks.is_some() && other.breaks == self.effect.breaks);
            is_near
                && (is_listed
                    || (is_deadly && other.severity == Severity::Critical)
                    || other.signature.fatal)
        };
        let candidates = self.own_episodes().filter(led_to_it);
        candidates.min_by_key(|&other| vagueness(&self.episodes[other]))
    }

    /// The causes that its signature lists, the likeliest first.
    fn listed(&self) -> Option<usize> {
        let effect = self.effect;
        let mut causes = effect
            .signature
            .caused_by
            .iter()
            .enumerate()
            .filter(|_| !is_exit(effect));
        causes.find_map(|(number, cause)| {
            let sign = match cause.condition {
                Some(_) => effect
                    .seen
                    .share(effect.signature.verdicts.len() + number)?,
                None => effect.seen.all,
            };
            (sign.count * 3 >= effect.seen.all.count).then_some(())?;
            // Logs seldom reach back to the start of a saved condition.
            let is_saved = effect.seen.outcome == Outcome::Saved;
            let fits = |&other: &usize| {
                let other = &self.episodes[other];
                let has_its_subject = have_one_subject(effect, other);
                let is_its_twin = other.signature.number == effect.signature.number
                    && other.verdict_number == effect.verdict_number;
                other.is_serious()
                    && !is_its_twin
                    && !self.fails_too_fast(other)
                    && (has_its_subject || !cause.same_subject)
                    && (cause.same_subject
                        && other.overlaps_in_time(effect, effect.signature.gap.0)
                        || is_saved && other.seen.outcome.status() == Status::Ongoing
                        || self.covers(other, &sign))
            };
            self.likeliest(self.begun_where(self.index.by_name.get(&cause.signature), fits))
        })
    }

    /// What the effect shows to be missing.
    fn needs(&self) -> Vec<Service> {
        let effect = self.effect;
        let has_no_answer =
            effect.seen.classes.has_any(&UNANSWERED) || effect.seen.classes.has_any(&GONE);
        match effect.breaks {
            // Something else may have logged why it went, as the kernel does.
            Some(own) if is_exit(effect) || (effect.is_down && effect.signature.derived) => {
                vec![own]
            }
            _ if effect.signature.generic && !has_no_answer => Vec::new(),
            _ => effect.needs.clone(),
        }
    }

    /// A failure, or else a planned change, that took away one of some services.
    fn breaking(&self, services: &[Service], is_planned: bool) -> Option<usize> {
        let mut candidates = Vec::new();
        for &service in services {
            let lists = self
                .index
                .by_service
                .iter()
                .filter(|(broken, _)| service.includes(**broken));
            let begun = lists.flat_map(|(_, list)| self.begun(Some(list)));
            candidates.extend(begun.filter(|&other| {
                let other = &self.episodes[other];
                other.is_planned == is_planned
                    && other.signature.name != CLUSTER_UPDATE
                    && !self.is_of_its_own_sort(other)
                    && self.is_in_place(other, service)
                    && self.gives_such_errors(other)
                    && self.covers(other, &self.effect.judged)
            }));
        }
        self.likeliest(candidates.into_iter())
    }

    /// Two replicas that fail alike do not explain each other, nor one exit the next.
    fn is_of_its_own_sort(&self, other: &Episode<'_>) -> bool {
        let effect = self.effect;
        let is_twin =
            other.signature.number == effect.signature.number && other.needs == effect.needs;
        let is_own_log = other.seen.instance().id == effect.seen.instance().id;
        // What the members see of each other is not explained by what that does to their requests.
        let is_its_symptom = effect.signature.derived
            && !effect.signature.generic
            && !other.needs.is_empty()
            && !other.signature.derived;
        let is_too_grave = other.is_planned && effect.breaks == Some(Service::Etcd);
        is_twin
            || is_its_symptom
            || is_too_grave
            || (is_exit(effect)
                && (is_own_log || other.signature.derived || !other.needs.is_empty()))
    }

    /// Where the service itself logged nothing, a grave failure of what it stands on.
    fn breaking_further_down(&self) -> Option<usize> {
        let effect = self.effect;
        // A failure of the host can be behind any other on it.
        let on_host = effect
            .breaks
            .filter(|own| own.depends_on().contains(&Service::Host));
        let mut below = Vec::from_iter(on_host.map(|_| Service::Host));
        let needs = if is_exit(effect) {
            Vec::new()
        } else {
            self.needs()
        };
        below.extend(needs.iter().flat_map(|service| service.depends_on()));
        let node = self.node_called().or(effect.seen.nodes.first().copied());
        let candidates = below
            .iter()
            .flat_map(|service| self.begun(self.index.by_service.get(service)));
        self.likeliest(candidates.filter(|&other| {
            let other = &self.episodes[other];
            let is_storage = matches!(other.breaks, Some(Service::Etcd | Service::EtcdMember));
            let is_grave =
                other.severity == Severity::Critical && (other.needs.is_empty() || is_storage);
            let explains_timeouts = is_storage && !effect.seen.classes.has_any(&GONE);
            !other.is_planned
                && other.breaks != effect.breaks
                && (is_grave || explains_timeouts)
                && (is_storage || other.may_be_on(node))
                && !explains_itself(effect)
                && self.covers(other, &effect.judged)
        }))
    }

    /// A program complains of many things while it starts or restarts.
    fn during_its_own_change(&self) -> Option<usize> {
        if !self.is_a_symptom() || is_exit(self.effect) {
            return None;
        }
        let own = self.index.by_logger.get(&self.effect.seen.instance().id);
        self.likeliest(self.begun_where(own, |&other| {
            let other = &self.episodes[other];
            other.is_planned
                && other.signature.name != CLUSTER_UPDATE
                && other.seen.all.start <= self.effect.seen.all.first.time
                && self.covers(other, &self.effect.seen.all)
        }))
    }

    /// An install or an upgrade restarts everything, so it explains what passed in its course,
    /// except failures of hosts and of etcd's storage.
    fn during_an_update(&self) -> Option<usize> {
        let effect = self.effect;
        let is_hardware = matches!(
            effect.breaks,
            Some(Service::Host | Service::Etcd | Service::EtcdMember)
        ) && effect.needs.is_empty()
            && !effect.signature.derived
            && !effect.is_planned;
        let is_out_of_memory = effect.seen.case == Some(Case::OutOfMemory);
        let has_passed = effect.seen.outcome.status() != Status::Ongoing;
        let mut updates = self.begun(self.index.by_name.get(CLUSTER_UPDATE));
        updates.find(|&update| {
            let update = &self.episodes[update];
            has_passed
                && !is_hardware
                && !is_out_of_memory
                && update.from <= effect.seen.all.first.time
                && effect.seen.all.last.time <= update.to
        })
    }

    fn is_a_symptom(&self) -> bool {
        !self.effect.needs.is_empty() || self.effect.signature.generic
    }

    fn node_called(&self) -> Option<&'a str> {
        let seen = &self.effect.seen;
        self.cluster
            .node_called(seen.called.only()?, seen.instance())
    }

    /// Whether a failure was where the effect needed that service.
    fn is_in_place(&self, other: &Episode<'_>, service: Service) -> bool {
        let effect = self.effect;
        let instance = effect.seen.instance();
        let own_node = effect.seen.nodes.first().copied();
        // The control plane deals with every node's kubelet.
        let is_central =
            service == Service::Kubelet && instance.identity.role() == Role::ControlPlane;
        if effect.breaks == Some(service) && effect.is_down {
            return effect.seen.nodes.is_empty()
                || effect
                    .seen
                    .nodes
                    .iter()
                    .any(|node| other.may_be_on(Some(node)));
        }
        if service.is_local() && !is_central {
            return other.may_be_on(own_node);
        }
        let is_one_replica = other.breaks.is_some_and(Service::is_replicated);
        let was_dialled = effect.seen.classes.has_any(&GONE);
        !(is_one_replica && was_dialled) || other.may_be_on(self.node_called())
    }

    /// A webhook that refuses connections rejects a request at once, and makes none time out.
    fn fails_too_fast(&self, other: &Episode<'_>) -> bool {
        other.breaks == Some(Service::Webhook)
            && !other
                .seen
                .classes
                .has_any(&[ErrorClass::Timeout, ErrorClass::Cancelled])
    }

    /// Whether a failure of that sort gives the effect's errors.
    fn gives_such_errors(&self, other: &Episode<'_>) -> bool {
        let effect = self.effect;
        let classes = effect.seen.classes;
        if self.fails_too_fast(other) {
            return false;
        }
        if classes.has_any(&GONE) {
            return other.is_down
                || other.severity == Severity::Critical
                    && !other.signature.derived
                    && other.needs.is_empty();
        }
        if !explains_itself(effect) || is_exit(effect) {
            return true;
        }
        // An apiserver that has just started denies requests until it has read the roles.
        classes.has(ErrorClass::Forbidden)
            && other.is_down
            && other.seen.outcome.is_over()
            && served_by(other.seen.instance()) == Some(Service::Apiserver)
            && effect.seen.all.last.time <= other.to + SKEW
    }

    /// Whether a cause was under way when the effect's `sign` began, and lasted about as long.
    fn covers(&self, cause: &Episode<'_>, sign: &Tally) -> bool {
        let onset = sign.first.time;
        let last = self.effect.seen.all.last.time;
        if cause.is_planned {
            let is_bring_up = cause.signature.name == STARTED;
            let linger = if is_bring_up { SKEW } else { LINGER };
            // Before its first start a program can only have been absent, not slow.
            let is_early = is_bring_up && onset < cause.seen.all.start - SKEW;
            if is_early && !self.effect.seen.classes.has_any(&GONE) && !self.effect.is_down {
                return false;
            }
            let has_passed = self.effect.seen.outcome.status() != Status::Ongoing
                || !cause.seen.outcome.is_over()
                || self
                    .index
                    .ended_with_a_restart(self.episodes, cause, self.effect);
            // The errors of a rolling restart can run from one replica's turn into the next's.
            let mut turns = self.begun(self.index.by_name.get(&cause.signature.name));
            let ends_in_a_turn = turns.any(|turn| {
                let turn = &self.episodes[turn];
                turn.breaks == cause.breaks
                    && turn.from - cause.to < OUTLASTING
                    && last <= turn.to + linger
            });
            return has_passed
                && (cause.from - SKEW..=cause.to + linger).contains(&onset)
                && ends_in_a_turn;
        }
        let has_begun = cause.from - SKEW <= onset;
        // A cause that is logged only now and then can show after its effects do.
        let goes_on_with_it = [cause, self.effect]
            .iter()
            .all(|one| one.seen.outcome.status() == Status::Ongoing)
            && cause.from - onset < OUTLASTING;
        // The apiserver looks at an aggregated API only twice a minute.
        let is_noticed_late =
            cause.breaks == Some(Service::AggregatedApi) && cause.from - onset < MINUTE;
        let is_mostly_within = cause.from - sign.start < sign.span() / 2;
        // A moment's trouble does not explain a long one.
        let is_grave = cause.is_down || cause.severity == Severity::Critical;
        let aftermath = if is_grave {
            OUTLASTING
        } else {
            OUTLASTING.min(LINGER + cause.to - cause.from)
        };
        let may_outlast = is_exit(self.effect) || self.effect.signature.fatal;
        (has_begun || goes_on_with_it || is_noticed_late || is_mostly_within)
            && sign.start <= cause.to + LINGER
            && (last <= cause.to + aftermath || may_outlast)
    }

    /// Of those that last through most of the effect: the nearest to its onset, the gravest, and
    /// then the nearest in the chain.
    fn likeliest(&self, candidates: impl Iterator<Item = usize>) -> Option<usize> {
        let onset = self.effect.judged.first.time;
        let last = self.effect.seen.all.last.time;
        let own_node = self
            .node_called()
            .or(self.effect.seen.nodes.first().copied());
        candidates.min_by_key(|&number| {
            let other = &self.episodes[number];
            let overlap = last.min(other.to + SKEW) - onset.max(other.from - SKEW);
            let distance = (other.from - SKEW - onset).max(onset - other.to).max(0);
            (
                overlap * 2 < last - onset,
                distance,
                other.severity,
                !other.may_be_on(own_node),
                Reverse(vagueness(other)),
                number,
            )
        })
    }
}
