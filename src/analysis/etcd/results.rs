//! The result of each election, as each member logged it.

use super::events::{self, Event};
use super::record::{Detail, EtcdRecord};
use crate::analysis::Scope;
use crate::analysis::scan::{Collector, Visited};
use crate::kube::Kinds;
use crate::kube::etcd::Election;
use crate::model::{Cancelled, InstanceId, Part};
use crate::time::{Nanos, Stamps};

/// Collects each part's records that name a leader.
pub struct Elections;

impl Collector for Elections {
    type Draft = Vec<EtcdRecord<()>>;
    type Output = Box<[EtcdRecord<()>]>;

    const VISITS: Option<Kinds> = Some(Kinds::ETCD);
    const SKIPS: Kinds = Kinds::SLOW;

    fn visit(&self, records: &mut Self::Draft, visited: &Visited<'_, '_>) {
        let Visited {
            part,
            index,
            entry,
            facets,
        } = *visited;
        let record = EtcdRecord::read(part, index, entry, facets, &mut Stamps::default(), |_| ());
        records.extend(record.filter(|one| matches!(one.detail, Detail::Election(_))));
    }

    fn finish(&self, records: Self::Draft, _: &Part) -> Self::Output {
        records.into()
    }
}

/// In time order, whatever the query hides.
pub fn elections(scope: &Scope) -> Result<Vec<Event>, Cancelled> {
    let known = scope.collect(&scope.analyst.elections)?;
    let records = known.iter().flat_map(|(_, records)| records.iter());
    Ok(events::merge(&scope.snapshot, records))
}

/// One record that names a leader.
pub struct ElectionResult {
    pub time: Nanos,
    pub logger: InstanceId,
    pub election: Election,
}

/// In time order, whatever the query hides.
pub fn results(scope: &Scope) -> Result<Vec<ElectionResult>, Cancelled> {
    let instances = scope.snapshot.instances();
    let mut results = Vec::new();
    for (part, records) in scope.collect(&scope.analyst.elections)? {
        for record in records.iter() {
            if let Detail::Election(election) = record.detail {
                let origin = &part.origin;
                results.push(ElectionResult {
                    time: record.start,
                    logger: instances.of_source(origin.id, origin.embeds_etcd).id,
                    election,
                });
            }
        }
    }
    results.sort_by_key(|result| result.time);
    Ok(results)
}
