//! Reads and edits `pNext` chains without writing to the application's memory.

use std::any::Any;
use std::ffi::c_void;
use std::io::Read;
use std::os::fd::AsRawFd;

use ash::prelude::VkResult;
use ash::vk::{self, TaggedStructure};

type Node = vk::BaseOutStructure<'static>;

/// Bytes copied of a structure of unknown size. The largest that extends a create info has 240.
const COPY_SIZE: usize = 2048;
/// Memory is readable or not in aligned pieces of at least this size.
const PAGE_SIZE: usize = 4096;

pub unsafe fn nodes(head: *const c_void) -> impl Iterator<Item = *mut Node> {
    let non_null = |node: *mut Node| (!node.is_null()).then_some(node);
    std::iter::successors(non_null(head.cast_mut().cast()), move |&node| non_null((*node).p_next))
}

pub unsafe fn find_type(head: *const c_void, s_type: vk::StructureType) -> Option<*mut Node> {
    nodes(head).find(|&node| (*node).s_type == s_type)
}

pub unsafe fn find<'a, T: TaggedStructure>(head: *const c_void) -> Option<&'a T> {
    find_type(head, T::STRUCTURE_TYPE).map(|node| &*node.cast())
}

/// Runs a query of the driver with `T` out of the chain, then gives that structure to fill.
///
/// The chain holds outputs, so it is writable.
pub unsafe fn hide<'a, T: TaggedStructure>(root: *mut c_void, query: impl FnOnce()) -> Option<&'a mut T> {
    let found = nodes(root).zip(nodes(root).skip(1)).find(|&(_, node)| (*node).s_type == T::STRUCTURE_TYPE);
    let Some((before, node)) = found else {
        query();
        return None;
    };
    (*before).p_next = (*node).p_next;
    query();
    (*before).p_next = node;
    Some(&mut *node.cast())
}

/// Owns whatever an edited create info points at.
#[derive(Default)]
pub struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    /// Keeps the items at one address for as long as the arena lives.
    pub fn keep<T: 'static>(&mut self, mut items: Vec<T>) -> *mut T {
        let address = items.as_mut_ptr();
        self.0.push(Box::new(items));
        address
    }

    /// Puts a new structure, all zero, at the head of the chain.
    pub unsafe fn prepend(&mut self, head: &mut *const c_void, s_type: vk::StructureType) -> *mut Node {
        let node = self.blank();
        node.write(Node { s_type, p_next: head.cast_mut().cast(), ..Node::default() });
        *head = node.cast();
        node
    }

    /// A writable copy of the structure, in a chain whose earlier structures are copies too.
    pub unsafe fn edit_type(
        &mut self,
        head: &mut *const c_void,
        s_type: vk::StructureType,
    ) -> VkResult<Option<*mut Node>> {
        let Some(link) = self.writable_link(head, s_type)? else { return Ok(None) };
        *link = self.copy(*link)?;
        Ok(Some(*link))
    }

    pub unsafe fn edit<T: TaggedStructure>(&mut self, head: &mut *const c_void) -> VkResult<Option<&mut T>> {
        Ok(self.edit_type(head, T::STRUCTURE_TYPE)?.map(|node| &mut *node.cast()))
    }

    pub unsafe fn remove<T: TaggedStructure>(&mut self, head: &mut *const c_void) -> VkResult<()> {
        if let Some(link) = self.writable_link(head, T::STRUCTURE_TYPE)? {
            *link = (**link).p_next;
        }
        Ok(())
    }

    /// Copies the structures ahead of one, and gives the place that points at it.
    unsafe fn writable_link(
        &mut self,
        head: &mut *const c_void,
        s_type: vk::StructureType,
    ) -> VkResult<Option<*mut *mut Node>> {
        let Some(target) = find_type(*head, s_type) else { return Ok(None) };
        let mut link: *mut *mut Node = std::ptr::from_mut(head).cast();
        while *link != target {
            *link = self.copy(*link)?;
            link = &raw mut (**link).p_next;
        }
        Ok(Some(link))
    }

    fn blank(&mut self) -> *mut Node {
        self.keep(vec![0u64; COPY_SIZE / 8]).cast()
    }

    /// A structure does not say its size, and it may be newer than any table of sizes. So this takes more than
    /// enough bytes, through a pipe: the kernel answers a read of unmapped memory with an error, not a signal.
    unsafe fn copy(&mut self, node: *const Node) -> VkResult<*mut Node> {
        let failed = |_| vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        let (mut reader, writer) = std::io::pipe().map_err(failed)?;
        let mut size = 0;
        while size < COPY_SIZE {
            let from = node as usize + size;
            let piece = (COPY_SIZE - size).min(PAGE_SIZE - from % PAGE_SIZE);
            // Not libc's `write`, whose range the application's address sanitizer would check.
            if libc::syscall(libc::SYS_write, writer.as_raw_fd(), from, piece) != piece as libc::c_long {
                break;
            }
            size += piece;
        }
        if size < size_of::<Node>() {
            return Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        }
        let copy = self.blank();
        reader.read_exact(std::slice::from_raw_parts_mut(copy.cast(), size)).map_err(failed)?;
        Ok(copy)
    }
}
