//! Work done off the drawing thread, of which only the latest request counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use crate::model::{Cancel, Cancelled};

/// The least time before the same work is done again for newer records.
const PACE: Duration = Duration::from_millis(30);

/// Wakes the drawing thread.
#[derive(Clone)]
pub struct Waker {
    sender: Arc<Sender<()>>,
    is_awaited: Arc<AtomicBool>,
}

impl Waker {
    /// The receiver has a message whenever there is something new to draw.
    pub fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let waker = Self {
            sender: sender.into(),
            is_awaited: Arc::default(),
        };
        (waker, receiver)
    }

    pub fn wake(&self) {
        // A full channel will wake it already.
        let _ = self.sender.try_send(());
    }

    /// One for jobs whose answers no key should wait for.
    pub fn unawaited(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            is_awaited: Arc::default(),
        }
    }

    /// Whether, since the last call, a job was wanted that had no answer yet.
    pub fn take_awaited(&self) -> bool {
        self.is_awaited.swap(false, Ordering::Relaxed)
    }

    /// Every worker holds a copy while it runs.
    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.sender) == 1
    }
}

/// The latest result of some work, and the worker that is making the next.
///
/// A request has a key and a version. A different key cancels the work under way. A newer version
/// of the same key waits for it, or a growing log would never show anything. The last result stays
/// until the next is ready.
pub struct Job<K, T> {
    asked: Option<Request<K>>,
    worker: Option<Worker<T>>,
    result: Option<Arc<T>>,
    /// The result is for the key that was last asked for.
    is_current: bool,
    /// How many results there have been.
    serial: u64,
}

/// What a job was asked for.
struct Request<K> {
    key: K,
    version: u64,
    /// It was for logs that were still loading.
    is_provisional: bool,
}

/// A thread that sends at most one result.
struct Worker<T> {
    /// It is disconnected once the thread has ended.
    results: Receiver<T>,
    cancel: Cancel,
}

impl<T: Send + 'static> Worker<T> {
    fn start(
        waker: Waker,
        work: impl FnOnce(&Cancel) -> Result<T, Cancelled> + Send + 'static,
    ) -> Self {
        let (sender, results) = crossbeam_channel::bounded(1);
        let cancel = Cancel::default();
        let worker = Self {
            results,
            cancel: cancel.clone(),
        };
        std::thread::spawn(move || {
            let started = Instant::now();
            if let Ok(result) = work(&cancel)
                && sender.send(result).is_ok()
            {
                waker.wake();
                // Resting for as long as the work took leaves a core for the loader.
                std::thread::sleep(started.elapsed().clamp(PACE, 100 * PACE));
            }
            drop(sender);
            waker.wake();
        });
        worker
    }
}

impl<K, T> Default for Job<K, T> {
    fn default() -> Self {
        Self {
            asked: None,
            worker: None,
            result: None,
            is_current: false,
            serial: 0,
        }
    }
}

impl<K: PartialEq, T: Send + 'static> Job<K, T> {
    /// Takes in a result that has come, and starts work if that is due. Only then is `prepare`
    /// called, to give the work.
    pub fn want<W>(&mut self, waker: &Waker, key: K, version: u64, prepare: impl FnOnce() -> W)
    where
        W: FnOnce(&Cancel) -> Result<T, Cancelled> + Send + 'static,
    {
        self.receive();
        let is_same_key = self.asked.as_ref().is_some_and(|asked| asked.key == key);
        self.is_current &= is_same_key;
        if !self.is_current {
            waker.is_awaited.store(true, Ordering::Relaxed);
        }
        if is_same_key && (self.has_asked_for(version) || self.worker.is_some()) {
            return;
        }
        self.asked = Some(Request {
            key,
            version,
            is_provisional: false,
        });
        self.cancel();
        self.worker = Some(Worker::start(waker.clone(), prepare()));
    }

    /// Takes in a result that has come.
    pub fn receive(&mut self) {
        while let Some(worker) = &self.worker {
            match worker.results.try_recv() {
                Ok(result) => {
                    self.result = Some(Arc::new(result));
                    self.is_current = true;
                    self.serial += 1;
                }
                Err(TryRecvError::Disconnected) => self.worker = None,
                Err(TryRecvError::Empty) => break,
            }
        }
    }
}

impl<K, T> Job<K, T> {
    /// Notes that the last request is for logs that are still loading.
    pub fn mark_provisional(&mut self) {
        if let Some(asked) = &mut self.asked {
            asked.is_provisional = true;
        }
    }

    /// Cancels such work, which would hold up that on the whole logs. The last result stays.
    pub fn drop_provisional(&mut self) {
        let asked = self.asked.as_mut();
        if asked.is_some_and(|asked| std::mem::take(&mut asked.is_provisional)) {
            self.cancel();
        }
    }

    /// The last result, whatever it was for.
    pub fn get(&self) -> Option<&Arc<T>> {
        self.result.as_ref()
    }

    /// The result, unless it is that of an earlier key.
    pub fn current(&self) -> Option<&Arc<T>> {
        self.get().filter(|_| self.is_current)
    }

    /// Changes with each result, so that other work can take it as its version.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn has_asked_for(&self, version: u64) -> bool {
        self.asked
            .as_ref()
            .is_some_and(|asked| asked.version == version)
    }

    fn cancel(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.cancel.set();
        }
    }
}

impl<K, T> Drop for Job<K, T> {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_key_cancels_and_a_new_version_waits() {
        let (waker, woken) = Waker::new();
        let mut job = Job::<u8, u8>::default();
        let (report, reports) = crossbeam_channel::unbounded();
        let endless = move |cancel: &Cancel| {
            while cancel.check().is_ok() {
                std::thread::yield_now();
            }
            report.send("cancelled").unwrap();
            Err(Cancelled)
        };
        job.want(&waker, 1, 0, || endless);
        job.want(&waker, 1, 1, || -> fn(&Cancel) -> Result<u8, Cancelled> {
            panic!("a version must wait")
        });
        while job.current().is_none() {
            job.want(&waker, 2, 1, || |_: &Cancel| Ok(2));
            let _ = woken.recv_timeout(PACE);
        }
        assert_eq!(reports.recv(), Ok("cancelled"));
        assert_eq!(**job.get().unwrap(), 2);
    }

    #[test]
    fn a_version_does_not_wait_for_provisional_work_that_is_dropped() {
        let (waker, woken) = Waker::new();
        let mut job = Job::<(), u8>::default();
        let endless = |cancel: &Cancel| loop {
            cancel.check()?;
            std::thread::yield_now();
        };
        job.want(&waker, (), 0, || endless);
        job.mark_provisional();
        while job.current().is_none() {
            job.drop_provisional();
            job.want(&waker, (), 1, || |_: &Cancel| Ok(2));
            let _ = woken.recv_timeout(PACE);
        }
        assert_eq!(**job.get().unwrap(), 2);
    }
}
