//! A fault reaches the host through every kind of wait.

use ash::prelude::VkResult;
use ash::vk;
use vkfp_api::ShaderFaultKind;
use vkfp_host::{ComputePipeline, Options};
use vkfp_suite::{Driver, on, open};

use crate::work::{NULL, RESULTS, TOO_DEEP, Work};

/// One dispatch in flight, and everything by which a host can wait for it.
struct Submission<'a> {
    device: &'a ash::Device,
    queue: vk::Queue,
    pool: vk::CommandPool,
    fence: vk::Fence,
    timeline: vk::Semaphore,
    event: vk::Event,
    queries: vk::QueryPool,
}

type Wait = unsafe fn(&Submission<'_>) -> VkResult<()>;

fn poll(mut done: impl FnMut() -> VkResult<bool>) -> VkResult<()> {
    while !done()? {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(())
}

const WAITS: [(&str, Wait); 8] = [
    ("fence", |s| unsafe { s.device.wait_for_fences(&[s.fence], true, u64::MAX) }),
    ("fence status", |s| poll(|| unsafe { s.device.get_fence_status(s.fence) })),
    ("timeline", |s| unsafe {
        s.device.wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&[s.timeline]).values(&[1]), u64::MAX)
    }),
    ("timeline value", |s| poll(|| unsafe { Ok(s.device.get_semaphore_counter_value(s.timeline)? == 1) })),
    ("event", |s| poll(|| unsafe { s.device.get_event_status(s.event) })),
    ("query", |s| unsafe { s.device.get_query_pool_results(s.queries, 0, &mut [0u32], vk::QueryResultFlags::WAIT) }),
    ("queue", |s| unsafe { s.device.queue_wait_idle(s.queue) }),
    ("device", |s| unsafe { s.device.device_wait_idle() }),
];

impl<'a> Submission<'a> {
    unsafe fn start(work: &'a Work, pipeline: &ComputePipeline) -> VkResult<Self> {
        let device = work.gpu.raw();
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
        unsafe {
            let this = Self {
                device,
                queue: *work.gpu.queue().lock().unwrap(),
                pool: device.create_command_pool(&Default::default(), None)?,
                fence: device.create_fence(&Default::default(), None)?,
                timeline: device
                    .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None)?,
                event: device.create_event(&Default::default(), None)?,
                queries: device.create_query_pool(&queries, None)?,
            };
            device.reset_query_pool(this.queries, 0, 1);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(this.pool).command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(buffers[0], &Default::default())?;
            device.cmd_bind_pipeline(buffers[0], vk::PipelineBindPoint::COMPUTE, pipeline.handle());
            work.bindings.record(buffers[0], vk::PipelineBindPoint::COMPUTE, &[]);
            device.cmd_dispatch(buffers[0], 1, 1, 1);
            device.cmd_set_event(buffers[0], this.event, vk::PipelineStageFlags::ALL_COMMANDS);
            device.cmd_write_timestamp(buffers[0], vk::PipelineStageFlags::BOTTOM_OF_PIPE, this.queries, 0);
            device.end_command_buffer(buffers[0])?;
            let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&[1]);
            let signals = [this.timeline];
            let submit = vk::SubmitInfo::default().command_buffers(&buffers).signal_semaphores(&signals);
            device.queue_submit(this.queue, &[submit.push_next(&mut values)], this.fence)?;
            Ok(this)
        }
    }

    /// Gives the result of one more wait.
    unsafe fn finish(self) -> VkResult<()> {
        unsafe {
            let result = self.device.device_wait_idle();
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_semaphore(self.timeline, None);
            self.device.destroy_event(self.event, None);
            self.device.destroy_query_pool(self.queries, None);
            result
        }
    }
}

#[test]
fn every_wait_loses_the_device_and_the_message_comes_once() {
    on(&[Driver::Lavapipe], |_| {
        let lost = Err(vk::Result::ERROR_DEVICE_LOST);
        for (name, wait) in WAITS {
            let work = Work::new(&open(Options::default()));
            let pipeline = work.compute();
            let run = || unsafe {
                let submission = Submission::start(&work, &pipeline).unwrap();
                [wait(&submission), submission.finish()]
            };
            assert_eq!(run(), [Ok(()); 2], "{name}");
            work.set_input(5, TOO_DEEP);
            assert_eq!(run(), [lost; 2], "{name}");
            let messages = work.gpu.take_messages();
            let named = |text: &str| ["stack overflow", "fib", "work.glsl:11"].iter().all(|part| text.contains(part));
            assert!(matches!(&messages[..], [only] if only.is_error && named(&only.text)), "{name}: {messages:?}");
        }
    });
}

#[test]
fn with_the_fault_query_every_wait_succeeds() {
    on(&Driver::CPU, |_| {
        let work = Work::new(&open(Options { fault_query: true, ..Options::default() }));
        let pipeline = work.compute();
        work.set_input(5, NULL);
        for (name, wait) in WAITS {
            let submission = unsafe { Submission::start(&work, &pipeline).unwrap() };
            assert_eq!(unsafe { [wait(&submission), submission.finish()] }, [Ok(()); 2], "{name}");
            assert_eq!(work.gpu.take_fault().unwrap().unwrap().0, ShaderFaultKind::NULL_CALL, "{name}");
            assert_eq!(work.gpu.take_fault().unwrap(), None, "{name}");
        }

        work.dispatch(&pipeline).unwrap();
        drop(pipeline);
        let (_, message) = work.gpu.take_fault().unwrap().unwrap();
        assert!(message.contains("work.glsl:17"), "the message must outlive the pipeline: {message}");
        assert_eq!(work.gpu.take_messages(), []);
    });
}

#[test]
fn a_fault_stays_on_its_device() {
    on(&[Driver::Lavapipe], |_| {
        let first = open(Options::default());
        let sibling = vkfp_host::Gpu::open_on(first.instance(), &Options::default()).unwrap();
        let all = [first, sibling, open(Options::default())].map(|gpu| Work::new(&gpu));
        all[0].set_input(0, NULL);
        assert!(all[0].dispatch(&all[0].compute()).unwrap_err().is_device_lost());
        all[1..].iter().for_each(|work| assert_eq!(work.dispatch(&work.compute()).unwrap(), RESULTS));
    });
}
