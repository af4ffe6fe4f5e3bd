//! Other people's programs give the same results with the layer off, on, and sending every module through the IR.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Loader, Toolset, environment, scratch};

const EXTENSION: &str = "VK_VKFP_function_pointers";
const BY_NAME: (&str, &str) = ("VK_INSTANCE_LAYERS", "VK_LAYER_VKFP_function_pointers");
const ENABLE: (&str, &str) = ("VKFP_ENABLE", "1");

/// Holds vkcube where it starts to shut down, so that its frame reaches the screen and stays there.
const KEEP_WINDOW: &str = "#include <unistd.h>\nvoid vkDeviceWaitIdle(void) { write(1, \"drawn\\n\", 6); pause(); }";

#[test]
fn vulkaninfo_lists_the_extension_only_when_the_layer_is_on() {
    for loader in Loader::ALL {
        let lists = |variables: &[(&str, &str)]| {
            let mut command =
                environment(Driver::Lavapipe22, loader).command(program(Toolset::VulkanTools, "vulkaninfo"));
            let text = process::output(command.env_remove("DISPLAY").envs(variables.iter().copied())).unwrap();
            // The list of layers, which comes first, names the extension whether the layer is on or not.
            text.split_once("Device Properties and Extensions")
                .expect("vulkaninfo lists a device")
                .1
                .contains(EXTENSION)
        };
        let disable = ("VKFP_DISABLE", "1");
        let answers = [&[][..], &[BY_NAME], &[ENABLE], &[ENABLE, disable], &[BY_NAME, disable]].map(lists);
        assert_eq!(answers, [false, true, true, false, false], "{loader:?} loader");
    }
}

#[test]
fn vkcube_draws_the_same_frame() {
    let [source, library] = ["keep.c", "keep.so"].map(|name| scratch().join(name));
    fs::write(&source, KEEP_WINDOW).unwrap();
    process::output(Command::new("cc").args(["-w", "-shared", "-fPIC", "-o"]).args([&library, &source])).unwrap();
    for driver in [Driver::Lavapipe, Driver::Lavapipe22] {
        in_every_mode(driver, program(Toolset::VulkanTools, "vkcube"), |mut command, screen| {
            let mut cube = Running::start(command.args(["--c", "1"]).env("LD_PRELOAD", &library));
            assert_eq!(cube.line(), "drawn");
            screen.picture_of(cube)
        });
    }
}

#[test]
fn vkd3d_draws_the_same_triangle() {
    in_every_mode(Driver::Lavapipe, program(Toolset::Vkd3d, "vkd3d-triangle"), |mut command, screen| {
        screen.picture_of(Running::start(&mut command))
    });
}

#[test]
fn glmark2_on_zink_passes_the_same_scenes() {
    // Debian's zink needs the libraries of the lavapipe that it was built with.
    in_every_mode(Driver::Lavapipe22, program(Toolset::Glmark2, "glmark2"), |mut command, _| {
        let report = process::output(command.arg("--validate")).unwrap();
        assert!(report.contains("zink") && report.matches("Success").count() >= 25, "{report}");
        report
    });
}

fn program(tools: Toolset, name: &str) -> PathBuf {
    tools.program(name).unwrap()
}

fn in_every_mode<T: PartialEq>(driver: Driver, program: PathBuf, observe: impl Fn(Command, &Screen) -> T) {
    let dump = tempfile::tempdir_in(scratch()).unwrap();
    let forced = [ENABLE, ("VKFP_FORCE", "1"), ("VKFP_DUMP", dump.path().to_str().unwrap())];
    let [off, on, forced] = [&[][..], &[ENABLE], &forced].map(|variables| {
        let (screen, mut command) = (Screen::start(), environment(driver, driver.loader()).command(&program));
        command.env("DISPLAY", &screen.display).envs(variables.iter().copied());
        observe(command, &screen)
    });
    assert!(on == off, "on {driver}, the layer changes the result");
    assert!(forced == off, "on {driver}, the way through the IR changes the result");
    assert!(fs::read_dir(&dump).unwrap().count() > 0, "on {driver}, no module went through the IR");
}

/// A process that ends with the test.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    fn line(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().expect("the program ended early").unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Not `kill`, after which an X server leaves its socket behind.
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        }
        let _ = self.0.wait();
    }
}

/// An X server of our own, whose pixels are in a file.
struct Screen {
    display: String,
    _server: Running,
    folder: tempfile::TempDir,
}

impl Screen {
    fn start() -> Self {
        let folder = tempfile::tempdir_in(scratch()).unwrap();
        let mut command = Toolset::Xvfb.command("Xvfb").unwrap();
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-nocursor", "-screen", "0", "800x600x24"]);
        let mut server = Running::start(command.arg("-fbdir").arg(folder.path()).stderr(Stdio::null()));
        Self { display: format!(":{}", server.line()), _server: server, folder }
    }

    /// Waits until the screen shows many colours and has stopped changing.
    fn picture_of(&self, mut program: Running) -> Vec<u8> {
        let (deadline, mut last) = (Instant::now() + Duration::from_secs(60), Vec::new());
        while Instant::now() < deadline && program.0.try_wait().unwrap().is_none() {
            let mut file = fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
            let pixels = file.split_off(file.len() - 800 * 600 * 4);
            if pixels == last && pixels.as_chunks::<4>().0.chunk_by(|a, b| a == b).count() > 10_000 {
                return pixels;
            }
            last = pixels;
            std::thread::sleep(Duration::from_millis(150));
        }
        panic!("no picture appeared");
    }
}
