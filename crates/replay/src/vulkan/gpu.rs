//! The device, and the lifetime of all that is made on it.

use std::cell::RefCell;

use anyhow::{Context, Result, anyhow};
use ash::vk;
use shaderd_guest::{Feature, Features, Host};

use super::features::Profile;

/// Makes the device seem less able than it is, so that the translator's fallbacks run.
#[derive(Clone, Copy, Debug)]
pub struct Restrictions {
    pub hidden: Features,
    /// Use at most Vulkan 1.`minor_version`.
    pub minor_version: u32,
}

impl Default for Restrictions {
    fn default() -> Self {
        Self { hidden: Features::empty(), minor_version: 3 }
    }
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Every object made on it lives until it is dropped, which keeps all handles valid.
pub struct Gpu {
    pub(super) device: ash::Device,
    pub(super) queue_family: u32,
    pub(super) profile: Profile,
    /// The nanoseconds in a timestamp's unit, and how many bits it has.
    pub(super) clock: Option<(f32, u32)>,
    memory: vk::PhysicalDeviceMemoryProperties,
    name: String,
    destructors: RefCell<Vec<Destructor>>,
    instance: Instance,
}

struct Instance {
    handle: ash::Instance,
    _loader: ash::Entry,
}

impl Gpu {
    /// Opens the most powerful kind of device that has Vulkan 1.1, graphics and compute.
    pub fn open(restrictions: Restrictions) -> Result<Self> {
        let newest = vk::make_api_version(0, 1, restrictions.minor_version, 0);
        let instance = Instance::new(newest)?;
        let (physical, properties, queue_family) = instance.choose_device()?;
        let version = newest.min(properties.api_version);
        // SAFETY: the device and its queue family came from this instance.
        unsafe {
            let profile = Profile::query(&instance.handle, physical, version, restrictions.hidden)?;
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            if properties.api_version >= vk::API_VERSION_1_2 {
                let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
                instance.handle.get_physical_device_properties2(physical, &mut chain);
            }
            let name = [properties.device_name_as_c_str()?, driver.driver_info_as_c_str()?];
            let families = instance.handle.get_physical_device_queue_family_properties(physical);
            let bits = families[queue_family as usize].timestamp_valid_bits;
            Ok(Self {
                clock: (bits > 0).then_some((properties.limits.timestamp_period, bits)),
                name: name.map(|part| part.to_string_lossy()).join(", "),
                device: profile
                    .create_device(&instance.handle, physical, queue_family)
                    .context("cannot open the Vulkan device")?,
                queue_family,
                profile,
                memory: instance.handle.get_physical_device_memory_properties(physical),
                destructors: RefCell::default(),
                instance,
            })
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is enabled on the device.
    pub fn host(&self) -> Host {
        self.profile.host
    }

    pub(super) fn transform_feedback(&self) -> Option<ash::ext::transform_feedback::DeviceFn> {
        let functions =
            || ash::ext::transform_feedback::Device::new(&self.instance.handle, &self.device);
        self.host().features.contains(Feature::TransformFeedback).then(|| functions().fp().clone())
    }

    /// Has `handle` destroyed with the device.
    ///
    /// # Safety
    /// `handle` was made on this device, and nothing else destroys it.
    pub(super) unsafe fn own<H: Copy + 'static>(
        &self,
        handle: H,
        destroy: unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>),
    ) -> H {
        // SAFETY: this runs once, when the device is idle.
        let destructor = move |device: &ash::Device| unsafe { destroy(device, handle, None) };
        self.destructors.borrow_mut().push(Box::new(destructor));
        handle
    }

    /// Memory with the `required` properties, on the device itself if it has such.
    pub(super) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        required: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let find = |flags| {
            (0..).zip(self.memory.memory_types_as_slice()).find_map(|(index, kind)| {
                let allowed = needs.memory_type_bits & (1 << index) != 0;
                (allowed && kind.property_flags.contains(flags)).then_some(index)
            })
        };
        let index = find(required | vk::MemoryPropertyFlags::DEVICE_LOCAL)
            .or_else(|| find(required))
            .context("the device has no suitable memory")?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the memory type is one of this device's.
        Ok(unsafe { self.own(self.device.allocate_memory(&info, None)?, ash::Device::free_memory) })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: the device is idle or lost, and objects go before what they were made from.
        unsafe {
            let _ = self.device.device_wait_idle();
            for destructor in self.destructors.take().into_iter().rev() {
                destructor(&self.device);
            }
            self.device.destroy_device(None);
        }
    }
}

impl Instance {
    fn new(version: u32) -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and outlives the instance.
        let loader = unsafe { ash::Entry::load() };
        let loader = loader.map_err(|error| anyhow!("cannot open the Vulkan loader: {error}"))?;
        let application =
            vk::ApplicationInfo::default().application_name(c"shaderd-replay").api_version(version);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` asks for no layer or extension.
        let handle = unsafe { loader.create_instance(&info, None) };
        Ok(Self { handle: handle.context("cannot find a Vulkan driver")?, _loader: loader })
    }

    fn choose_device(&self) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties, u32)> {
        // SAFETY: these only ask about the instance's own devices.
        let devices = unsafe { self.handle.enumerate_physical_devices() };
        let usable =
            devices.context("cannot list Vulkan devices")?.into_iter().filter_map(|device| {
                // SAFETY: likewise.
                let (properties, families) = unsafe {
                    let families = self.handle.get_physical_device_queue_family_properties(device);
                    (self.handle.get_physical_device_properties(device), families)
                };
                let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
                let family =
                    families.iter().position(|family| family.queue_flags.contains(both))?;
                let recent = properties.api_version >= vk::API_VERSION_1_1;
                recent.then_some((device, properties, family as u32))
            });
        let best = usable.min_by_key(|(_, properties, _)| match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 2,
            _ => 1,
        });
        best.context("no device has Vulkan 1.1 with graphics and compute")
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its device, if it had one, is gone.
        unsafe { self.handle.destroy_instance(None) };
    }
}
