//! The index, and the timeline merged across sources.
//!
//! A [`Chunk`] indexes a stretch of text as it was logged. A [`Part`] is a chunk with what was
//! learned later: its source, its year and its zone. A [`Snapshot`] is a list of parts. The merged
//! order is never stored: a [`Walk`] makes it from any place, in either direction.

mod bits;
mod catalog;
mod chunk;
mod clock;
mod coverage;
mod directory;
mod draft;
mod evidence;
mod facts;
mod indexer;
mod instances;
mod labels;
mod memo;
mod numbers;
mod origin;
mod part;
mod record;
mod record_list;
mod repeats;
mod selection;
mod snapshot;
mod source;
mod status;
#[cfg(test)]
mod tests;
mod text;
mod times;
mod walk;

pub use crate::time::UNDATED;
pub use bits::{Bits, set_bits};
pub use catalog::{Catalog, Slot};
pub use chunk::Chunk;
pub use clock::Overrides;
pub use coverage::{Coverage, Searched};
pub use directory::Directory;
pub use draft::Naming;
pub use facts::Names;
pub use indexer::{Indexer, Mark};
pub use instances::{Instance, InstanceId, Instances};
pub use memo::{Cancel, Cancelled, Memo};
pub use numbers::Numbers;
pub use origin::{Origin, SourceId};
pub use part::{Life, Part};
pub use record::{Record, RecordId};
pub use record_list::RecordList;
pub use selection::{Counts, Picked, Selection};
pub use snapshot::Snapshot;
pub use source::Source;
pub use status::{Feed, FeedState, Remark, Status};
pub use text::{Classified, Modelled, Repeat, Text};
pub use times::Times;
pub use walk::{Direction, Position, Walk};
