#pragma once

namespace egret::net {

// A node of a ring, or the head that stands for one. It leaves its ring when it is destroyed,
// which is what lets a waiting task be cancelled without telling anyone.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { leave(); }

  bool alone() const { return next_ == this; }
  Link& first() const { return *next_; }  // Of a head. Of a node, this is the one after it.

  void leave() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

  // Moves `node` to the end of the ring that this heads.
  void append(Link& node) {
    node.leave();
    node.previous_ = previous_;
    node.next_ = this;
    previous_->next_ = &node;
    previous_ = &node;
  }

 private:
  Link* previous_ = this;
  Link* next_ = this;
};

}  // namespace egret::net
