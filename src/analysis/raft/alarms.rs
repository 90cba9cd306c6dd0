//! Alarms, from when they are raised until they are disarmed. Every member logs both.

use foldhash::HashMap;

use super::{Members, Period, PeriodKind};
use crate::analysis::Scope;
use crate::analysis::scan::{Collector, Visited};
use crate::kube::Kinds;
use crate::kube::component::ETCD;
use crate::kube::etcd::{self, Alarm};
use crate::model::{Bits, Cancelled, Part, RecordId, Repeat};
use crate::time::Nanos;

/// One member's word of an alarm.
pub struct AlarmRecord {
    id: RecordId,
    time: Nanos,
    alarm: Alarm,
}

/// Collects each part's records of alarms.
pub struct Alarms;

impl Collector for Alarms {
    type Draft = Vec<AlarmRecord>;
    type Output = Vec<AlarmRecord>;

    const VISITS: Option<Kinds> = Some(Kinds::PROBLEM);
    const SKIPS: Kinds = Kinds::ETCD;

    fn narrow(&self, part: &Part, records: Bits) -> Bits {
        if !is_etcds(part) {
            return records.emptied();
        }
        records
    }

    fn visit(&self, records: &mut Self::Draft, record: &Visited<'_, '_>) {
        let Visited { part, index, .. } = *record;
        if is_etcds(part) {
            records.extend(etcd::alarm(record.entry).map(|alarm| AlarmRecord {
                id: part.record_id(index),
                time: part.time(index),
                alarm,
            }));
        }
    }

    fn copy(&self, records: &mut Self::Draft, _: usize, _: &Repeat<'_>) -> bool {
        // Then its original was no alarm.
        records.is_empty()
    }

    fn finish(&self, records: Self::Draft, _: &Part) -> Self::Output {
        records
    }
}

fn is_etcds(part: &Part) -> bool {
    part.origin.identity.is(ETCD) || part.origin.embeds_etcd
}

pub fn alarms(scope: &Scope, members: &Members<'_>) -> Result<Vec<Period>, Cancelled> {
    let known = scope.collect(&scope.analyst.alarms)?;
    let mut records: Vec<_> = known.iter().flat_map(|(_, own)| own.iter()).collect();
    records.sort_by_key(|record| record.time);
    let mut periods: Vec<Period> = Vec::new();
    let mut raised = HashMap::default();
    for AlarmRecord { id, time, alarm } in records {
        let key = (&alarm.name, alarm.member);
        if alarm.is_raised {
            raised.entry(key).or_insert_with(|| {
                periods.push(Period {
                    kind: PeriodKind::Alarm(alarm.name.clone()),
                    start: *time,
                    end: None,
                    member: Some(members.member(alarm.member, members.with_id(alarm.member))),
                    record: Some(*id),
                });
                periods.len() - 1
            });
        } else if let Some(place) = raised.remove(&key) {
            periods[place].end = Some(*time);
        }
    }
    Ok(periods)
}
