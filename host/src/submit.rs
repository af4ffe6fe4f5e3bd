//! Records commands, submits them and waits.

use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};

use crate::{Gpu, Result};

/// How long some work took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub wall: Duration,
    /// Processor time of the whole process, which is the steadiest measure of a CPU driver.
    pub cpu: Duration,
    /// Between the device's timestamps, where it has them.
    pub device: Option<Duration>,
}

impl Timing {
    /// Times work on the host, such as making a pipeline.
    pub fn measure<R>(work: impl FnOnce() -> R) -> (R, Self) {
        let (wall, cpu) = (Instant::now(), processor_time());
        let result = work();
        (result, Self { wall: wall.elapsed(), cpu: processor_time() - cpu, device: None })
    }
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Gpu {
    /// Runs what `record` records, and makes its writes visible to the host and to later submissions.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        self.run(record).map(drop)
    }

    pub fn submit_timed(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<Timing> {
        if self.limits().timestamp_compute_and_graphics == vk::FALSE {
            return self.run(record);
        }
        let device = self.raw();
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the pool has two queries and outlives the submission.
        unsafe {
            let pool = self.own(device.create_query_pool(&info, None))?;
            let timing = self.run(|commands| {
                device.cmd_reset_query_pool(commands, pool.handle, 0, 2);
                device.cmd_write_timestamp(commands, Stages::TOP_OF_PIPE, pool.handle, 0);
                record(commands);
                device.cmd_write_timestamp(commands, Stages::BOTTOM_OF_PIPE, pool.handle, 1);
            })?;
            let mut ticks = [0u64; 2];
            let written = device.get_query_pool_results(pool.handle, 0, &mut ticks, vk::QueryResultFlags::TYPE_64);
            let ticks = written.ok().and_then(|()| ticks[1].checked_sub(ticks[0]));
            let period = f64::from(self.limits().timestamp_period);
            Ok(Timing { device: ticks.map(|ticks| Duration::from_nanos((ticks as f64 * period) as u64)), ..timing })
        }
    }

    fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<Timing> {
        let device = self.raw();
        // SAFETY: the pool and the fence are this call's own, and the queue is locked until the work is done.
        unsafe {
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family());
            let pool = self.own(device.create_command_pool(&pool, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle).command_buffer_count(1);
            let buffers = self.check("vkAllocateCommandBuffers", device.allocate_command_buffers(&info))?;
            self.check("vkBeginCommandBuffer", device.begin_command_buffer(buffers[0], &Default::default()))?;
            record(buffers[0]);
            let barrier = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE);
            let barriers = [barrier.dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ)];
            let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
            device.cmd_pipeline_barrier(buffers[0], before, after, Default::default(), &barriers, &[], &[]);
            self.check("vkEndCommandBuffer", device.end_command_buffer(buffers[0]))?;

            let fence = self.own(device.create_fence(&Default::default(), None))?;
            let queue = self.lock_queue();
            let (outcome, timing) = Timing::measure(|| {
                let submits = [vk::SubmitInfo::default().command_buffers(&buffers)];
                self.check("vkQueueSubmit", device.queue_submit(*queue, &submits, fence.handle))?;
                self.check("vkWaitForFences", device.wait_for_fences(&[fence.handle], true, u64::MAX))
            });
            outcome.map(|()| timing)
        }
    }

    pub(crate) fn lock_queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue().lock().unwrap_or_else(PoisonError::into_inner)
    }
}
