<?xml version="1.0"?>
<system version="1">
  <cpu numaid="0" host_hash="0x1" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pcilink target="0000:20:00.0"/>
      <pci busid="0000:11:00.0" class="0x030200" link_speed="16 GT/s" link_width="8">
        <gpu dev="0" sm="90" rank="0" gdr="1">
          <nvlink target="0000:21:00.0" count="6" tclass="0x030200"/>
          <nvlink target="0000:f0:00.0" count="12" tclass="0x068000"/>
        </gpu>
      </pci>
      <pci busid="0000:12:00.0" class="0x020700" link_speed="" link_width="0">
        <nic>
          <net name="mlx5_0" dev="0" speed="400000" port="1" latency="0" guid="0xa" gdr="1"/>
          <net name="mlx5_1" dev="1" speed="400000" port="2" guid="0xa" gdr="0"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" arch="arm64">
    <pci busid="0000:20:00.0" class="0x060400">
      <pci busid="0000:21:00.0" class="0x030200">
        <gpu dev="1" sm="90" rank="1" gdr="1">
          <c2c bw="45000" count="5"/>
          <nvlink target="0000:11:00.0" count="6" tclass="0x030200"/>
          <nvlink count="2" tclass="0x068001"/>
        </gpu>
      </pci>
    </pci>
    <nic><net name="eth0" dev="2" speed="-1"/></nic>
  </cpu>
</system>
%%
fabric.nodes=4
fabric.nvlink_domain=2
