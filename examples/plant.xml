<?xml version="1.0" encoding="windows-1250"?>
<!DOCTYPE base SYSTEM "base.dtd">
<base>
<global>
  <description>Why is a potted plant ailing? An invented example.</description>
  <inference_mechanism>standard</inference_mechanism>
  <weight_range>2</weight_range>
  <default_weight>irrelevant</default_weight>
  <global_priority>first</global_priority>
  <context_global_threshold>0,000</context_global_threshold>
  <condition_global_threshold>1,000</condition_global_threshold>
</global>
<attributes>
  <attribute>
    <id>cause</id><name>What ails it</name><type>multiple</type>
    <propositions>
      <proposition><id>thirst</id></proposition>
      <proposition><id>root rot</id><comment>Repot it in dry soil.</comment></proposition>
    </propositions>
  </attribute>
  <attribute>
    <id>wilting</id><name>Are the leaves wilting?</name><type>binary</type>
  </attribute>
  <attribute>
    <id>soggy</id><name>Is the soil soggy?</name><type>binary</type>
  </attribute>
  <attribute>
    <id>place</id><name>Where does it stand?</name><type>single</type>
    <propositions>
      <proposition><id>in</id><name>indoors</name></proposition>
      <proposition><id>out</id><name>on a balcony</name></proposition>
    </propositions>
  </attribute>
  <attribute>
    <id>water</id><name>Millilitres of water a week?</name><type>numeric</type>
    <legal_values><lower_bound>0</lower_bound><upper_bound>5000</upper_bound></legal_values>
  </attribute>
  <attribute>
    <id>pot</id><name>Litres in the pot?</name><type>numeric</type>
  </attribute>
  <attribute>
    <id>dose</id><name>Water for each litre of soil</name><type>numeric</type>
    <sources><source><source_type>calculation</source_type><calculation>
      <expression><entry1>awater</entry1><entry2>apot</entry2><operand>4</operand></expression>
    </calculation></source></sources>
    <propositions>
      <proposition>
        <id>low</id><name>little water</name>
        <weight_function>
          <fuzzy_lower_bound>0</fuzzy_lower_bound><crisp_lower_bound>0</crisp_lower_bound>
          <crisp_upper_bound>50,0</crisp_upper_bound><fuzzy_upper_bound>100,0</fuzzy_upper_bound>
        </weight_function>
      </proposition>
      <proposition>
        <id>high</id><name>much water</name>
        <weight_function>
          <fuzzy_lower_bound>150,0</fuzzy_lower_bound><crisp_lower_bound>250,0</crisp_lower_bound>
          <crisp_upper_bound>9999</crisp_upper_bound><fuzzy_upper_bound>9999</fuzzy_upper_bound>
        </weight_function>
      </proposition>
    </propositions>
  </attribute>
</attributes>
<contexts>
    <context>
      <id>outdoors</id>
      <condition><conjunction>
        <literal><id_attribute>place</id_attribute><id_proposition>out</id_proposition><negation>0</negation></literal>
      </conjunction></condition>
    </context>
</contexts>
<rules>
  <apriori_rules>
    <apriori_rule>
      <id>a1</id>
      <conclusions>
        <conclusion><id_attribute>cause</id_attribute><id_proposition>root rot</id_proposition><negation>0</negation><weight>-0,400</weight></conclusion>
      </conclusions>
    </apriori_rule>
  </apriori_rules>
  <logical_rules>
    <logical_rule>
      <id>l1</id>
      <condition><conjunction>
        <literal><id_attribute>soggy</id_attribute><negation>0</negation></literal>
      </conjunction></condition>
      <conclusions>
        <conclusion><id_attribute>cause</id_attribute><id_proposition>thirst</id_proposition><negation>1</negation></conclusion>
      </conclusions>
    </logical_rule>
  </logical_rules>
  <compositional_rules>
    <compositional_rule>
      <id>c1</id>
      <condition><conjunction>
        <literal><id_attribute>wilting</id_attribute><negation>0</negation></literal>
        <literal><id_attribute>dose</id_attribute><id_proposition>low</id_proposition><negation>0</negation></literal>
      </conjunction></condition>
      <conclusions>
        <conclusion><id_attribute>cause</id_attribute><id_proposition>thirst</id_proposition><negation>0</negation><weight>1,600</weight></conclusion>
      </conclusions>
    </compositional_rule>
    <compositional_rule>
      <id>c2</id><id_context>outdoors</id_context>
      <condition><conjunction>
        <literal><id_attribute>wilting</id_attribute><negation>0</negation></literal>
      </conjunction></condition>
      <conclusions>
        <conclusion><id_attribute>cause</id_attribute><id_proposition>thirst</id_proposition><negation>0</negation><weight>0,800</weight></conclusion>
      </conclusions>
    </compositional_rule>
    <compositional_rule>
      <id>c3</id>
      <condition><conjunction>
        <literal><id_attribute>wilting</id_attribute><negation>0</negation></literal>
        <literal><id_attribute>dose</id_attribute><id_proposition>high</id_proposition><negation>0</negation></literal>
      </conjunction></condition>
      <conclusions>
        <conclusion><id_attribute>cause</id_attribute><id_proposition>root rot</id_proposition><negation>0</negation><weight>1,500</weight></conclusion>
      </conclusions>
      <actions><action><function>order_soil.exe</function></action></actions>
    </compositional_rule>
  </compositional_rules>
</rules>
<integrity_constraints>
    <integrity_constraint>
      <id>i1</id><name>So little water cannot make the soil soggy.</name>
      <condition><conjunction>
        <literal><id_attribute>soggy</id_attribute><negation>0</negation></literal>
      </conjunction></condition>
      <conclusions>
        <conclusion><id_attribute>dose</id_attribute><id_proposition>low</id_proposition><negation>1</negation><weight>2</weight></conclusion>
      </conclusions>
    </integrity_constraint>
</integrity_constraints>
</base>
